"""Models that several tests start from, and ways to look into a report."""

TENSORRT = ("--target", "tensorrt-7.2")

FITS = "(float[batch, 4] x) => (float[batch, 4] y) { y = Relu(x) }"
FIXABLE = "gathernd-seed-tf2onnx18"
UNFIXABLE = "mask-select-torch113"


def codes(notes):
    return [note["code"] for note in notes]


def step(entry, code):
    (found,) = [step for step in entry["next_steps"] if step["code"] == code]
    return found


def sizes(value):
    return [dim.dim_param or dim.dim_value for dim in value.type.tensor_type.shape.dim]
