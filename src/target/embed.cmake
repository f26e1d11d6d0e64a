# Run as a script: writes OUTPUT, a source file that holds the text of each .toml file under FOLDER.
file(GLOB_RECURSE files RELATIVE ${FOLDER} ${FOLDER}/*.toml)
list(TRANSFORM files REPLACE "\\.toml$" "")
list(SORT files)
set(entries "")
foreach(name IN LISTS files)
  file(READ ${FOLDER}/${name}.toml text)
  string(APPEND entries "    {\"${name}\"sv, R\"embedded(${text})embedded\"sv},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"target/file/builtin_files.h\"

std::span<const onnxfit::BuiltinFile> onnxfit::builtin_files() {
  using namespace std::string_view_literals;
  static constexpr BuiltinFile kFiles[] = {
${entries}  };
  return kFiles;
}
")
