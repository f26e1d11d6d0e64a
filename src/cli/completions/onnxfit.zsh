#compdef onnxfit
# Completes onnxfit's command line in zsh, by asking the program.
local -a lines=(${(f)"$(${~words[1]} __complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
if (($#lines)); then
  lines=("${(@)${(@)lines//:/\\:}/$'\t'/:}")
  _describe onnxfit lines
else
  compset -P '--[a-z-]##='
  _files
fi
