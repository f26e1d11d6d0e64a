# Completes onnxfit's command line in bash, by asking the program.
_onnxfit() {
  local words=() word
  # bash makes a word of the = in --target=NAME, and replaces only what follows it.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do
    [ "$word" = = ] || words+=("$word")
  done
  [ "${COMP_WORDS[COMP_CWORD]}" != = ] || words+=("")
  mapfile -t COMPREPLY < <("${1/#\~\//$HOME/}" __complete "${words[@]}" 2>/dev/null)
  COMPREPLY=("${COMPREPLY[@]%%$'\t'*}")
}
complete -o default -F _onnxfit onnxfit
