name: onnxfit
channels:
  - conda-forge
dependencies:
  # Libraries
  - libonnx=1.22.0
  - onnxruntime-cpp=1.24.2=*cpu
  - cli11=2.7
  - spdlog=1.17
  - nlohmann_json=3.12
  - tomlplusplus=3.3
  - miniz=3.1
  - mimalloc=3
  - libabseil # The version that libonnx was built with
  # Build
  - gxx=15.3
  - sysroot_linux-64=2.17 # The oldest glibc that the packages run on
  - cmake=4.4
  - ninja
  - ccache
  - mold
  - patchelf
  # Test and lint
  - gtest=1.17
  - gmock=1.17
  - clang-tools=22.1
  - clang-22
  - python=3.11
  - ruff=0.16
  - mypy=2.3
  - pytest
  - numpy
  - onnx=1.22.0
  - onnxruntime=1.24.2=*cpu
  - jsonschema
  - nodejs=20
