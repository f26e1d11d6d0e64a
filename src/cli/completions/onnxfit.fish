# Completes onnxfit's command line in fish, by asking the program.
function __onnxfit_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    $words[1] __complete $words[2..-1] "$typed" 2>/dev/null | string match -e ''
end
complete -c onnxfit -n '__onnxfit_complete >/dev/null' -f -a '(__onnxfit_complete)'
