onnxfit_layer(support absl::hash absl::inlined_vector absl::strings Threads::Threads)
# Under a sanitizer, the Abseil tables in protobuf's headers would otherwise differ from those of its ready-built library.
target_compile_definitions(onnxfit_support PUBLIC NDEBUG_SANITIZER)
