# The cross compiler of `./dev package arm`.
channels:
  - conda-forge
dependencies:
  - gxx_impl_linux-aarch64=15
  - sysroot_linux-aarch64=2.17
