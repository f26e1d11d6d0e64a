import math

import numpy as np

from .. import FLOATS, INDICES, generator


@generator("erf", opsets="9+", on="opset-24 onnxjs", deny="Erf")
def erf(c):
    x = c.tensor(c.common(FLOATS), c.shape(static=c.target == "onnxjs"), scale=c.pick([0.5, 1, 300]))
    c.expect(np.vectorize(math.erf, otypes=[x.dtype])(x.value))
    c.tolerate(atol=1e-3 if x.dtype == "float16" else 5e-7)
    return c.op("Erf", x)


@generator("pow-multiply", on="opset-24", deny="Pow", cases=40)
def whole_power(c):
    x = c.tensor(c.dtype("Pow", FLOATS * 2 + INDICES), c.shape(), low=-3, high=3)
    exponent = c.int(1, 7) * (c.pick([1, -1]) if x.dtype.kind == "f" else 1)
    dtype = c.pick([x.dtype, "int64", "float32"]) if c.opset >= 12 else x.dtype
    return c.op("Pow", x, c.constant(np.full((1,) * c.int(0, 3), exponent), dtype))
