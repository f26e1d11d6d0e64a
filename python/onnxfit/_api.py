from __future__ import annotations

import copy
import os
import tempfile
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterator

from onnxfit._errors import DoesNotFitError, FailOnError, InputError, MismatchError
from onnxfit._options import CheckOptions, ConvertOptions, to_arguments
from onnxfit._program import run
from onnxfit._report import Report

if TYPE_CHECKING:
    import onnx
    from typing_extensions import Unpack

PROTOBUF_LIMIT = 2**31 - 1


class Conversion:
    """What `convert` gives. It also unpacks: `model, report = convert(...)`."""

    def __init__(self, report: Report, file: str) -> None:
        self.report = report
        self._file = file

    @cached_property
    def model(self) -> onnx.ModelProto:
        """The converted model, with its weights. One that was saved to `output` is read on first use."""
        import onnx

        return onnx.load(self._file)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.model, self.report))

    def __repr__(self) -> str:
        return str(self.report)


def serialize(model: onnx.ModelProto) -> bytes | None:
    """None if the model is too large for protobuf, whose versions each say so in their own way."""
    from google.protobuf.message import EncodeError

    try:
        content: bytes = model.SerializeToString()
    except (EncodeError, ValueError):
        return None
    return content if len(content) <= PROTOBUF_LIMIT else None


def as_file(model: str | os.PathLike[str] | onnx.ModelProto, scratch: Path) -> str:
    if isinstance(model, (str, os.PathLike)):
        if os.path.isdir(model):
            raise InputError(f"{os.fspath(model)} is a folder; give one model, or use the onnxfit command")
        return os.fspath(model)
    if type(model).__name__ != "ModelProto":
        hint = "; pass its model_proto" if hasattr(model, "model_proto") else ""
        raise TypeError(f"the model must be a path or an onnx.ModelProto, not {type(model).__name__}{hint}")
    file = scratch / "model.onnx"
    content = serialize(model)
    if content is None:
        import onnx

        # Saving takes the weights out of the model that it is given.
        onnx.save(copy.deepcopy(model), str(file), save_as_external_data=True, convert_attribute=True)
    else:
        file.write_bytes(content)
    return str(file)


def check(
    model: str | os.PathLike[str] | onnx.ModelProto, target: str | os.PathLike[str], **options: Unpack[CheckOptions]
) -> Report:
    """Lists all that `target` refuses in `model`, and whether `convert` removes it.

    A model that does not fit is no error: see the report's `status`. Raises InputError or Error.
    """
    with tempfile.TemporaryDirectory(prefix="onnxfit-") as name:
        scratch = Path(name)
        arguments = ["--target", os.fspath(target), *to_arguments(options, CheckOptions, scratch)]
        return run("check", [*arguments, "--", as_file(model, scratch)], scratch)


def convert(
    model: str | os.PathLike[str] | onnx.ModelProto,
    target: str | os.PathLike[str],
    *,
    output: str | os.PathLike[str] | None = None,
    **options: Unpack[ConvertOptions],
) -> Conversion:
    """Rewrites `model` for `target`, checks and verifies the result, and saves it to `output` if that is given.

    Raises DoesNotFitError or FailOnError (unless `partial` is set), MismatchError, InputError or Error. Nothing is
    saved then.
    """
    if output is not None and not os.fspath(output).lower().endswith(".onnx"):
        raise InputError(f"the output {os.fspath(output)!r} must end in .onnx")
    with tempfile.TemporaryDirectory(prefix="onnxfit-") as name:
        scratch = Path(name)
        arguments = ["--target", os.fspath(target), *to_arguments(options, ConvertOptions, scratch)]
        file = os.fspath(scratch / "converted.onnx" if output is None else output)
        report = run("convert", [*arguments, f"--output={file}", "--", as_file(model, scratch)], scratch)
        if report.status == "mismatch":
            raise MismatchError(str(report), report)
        saved = os.path.exists(file) if output is None else report.output is not None
        if not saved and report.failed_on:
            raise FailOnError(str(report), report)
        if not saved:
            raise DoesNotFitError(str(report), report)
        conversion = Conversion(report, os.path.abspath(file))
        if output is None:
            conversion.model  # noqa: B018  Reads it while the file is still there.
        return conversion
