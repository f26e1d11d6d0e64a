"""What the tests of the user's own rules share."""

import numpy as np
import onnx
import onnxruntime

ACME = '<domain: "acme", opset_import: ["" : 18, "acme" : 1]>\n'
STANDARD = '<opset_import: ["" : 18, "acme" : 1]>\n'

SNAKE = f"""{ACME}Snake <alpha: float = 1.0> (x) => (y) {{
  number = Constant <value_float: float = @alpha> ()
  a = CastLike(number, x)
  ax = Mul(a, x)
  s = Sin(ax)
  square = Mul(s, s)
  bump = Div(square, a)
  y = Add(x, bump)
}}
"""

X = np.linspace(-3, 3, 24, dtype=np.float32).reshape(2, 3, 4)


def snake(x, alpha=1.0):
    return x + np.sin(alpha * x) ** 2 / alpha


def rules(tool, *functions, name="my.rules"):
    """The option for a file whose first function starts on line 2."""
    return "--rules", tool.write(name, "format = 1\n" + "\n".join(functions))


def model(tool, nodes, *, opset=13, functions="", name="model.onnx", output="float[n, 3, 4] y"):
    imports = f'"" : {opset}, "acme" : 1, "com.microsoft" : 1, "local" : 1'
    text = f"<ir_version: 8, opset_import: [{imports}]> g (float[n, 3, 4] x) => ({output}) {{ {nodes} }} {functions}"
    return tool.write(name, onnx.parser.parse_model(text).SerializeToString())


def computes(tool, expected, name="out.onnx"):
    (actual,) = onnxruntime.InferenceSession(tool.read(name)).run(None, {"x": X})
    return actual.shape == expected.shape and np.allclose(actual, expected, rtol=1e-5, atol=1e-6)


def applied(entry):
    return {rewrite["rule"] for rewrite in entry["rewrites"]}
