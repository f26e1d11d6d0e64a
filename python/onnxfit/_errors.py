from __future__ import annotations

from onnxfit._report import Report


class Error(Exception):
    """The base of our errors. Raised itself if onnxfit or the machine failed: memory, time, a full disk."""

    def __init__(self, message: str, report: Report | None = None) -> None:
        super().__init__(message)
        self.report = report


class InputError(Error, ValueError):
    """The model cannot be read, or an option is wrong."""


class DoesNotFitError(Error):
    """Something remains that the target refuses. The message is the report."""

    report: Report


class FailOnError(Error):
    """The result fits, and has a warning or an assumption that `fail_on` names. The message is the report."""

    report: Report


class MismatchError(Error):
    """The numbers differ, or `require_verified` was not met. The message is the report."""

    report: Report
