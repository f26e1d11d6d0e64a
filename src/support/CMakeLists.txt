onnxfit_layer(support absl::flat_hash_map absl::flat_hash_set Threads::Threads)
# Under a sanitizer, Abseil's tables would otherwise be laid out differently from those in its ready-built library.
target_compile_definitions(onnxfit_support PUBLIC NDEBUG_SANITIZER)
