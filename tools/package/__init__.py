"""Makes the tarball and the wheel from a finished build. `./dev package` runs it."""


class PackageError(Exception):
    """The message says what is wrong, and the way out."""
