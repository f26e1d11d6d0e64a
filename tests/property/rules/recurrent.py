import numpy as np

from .. import generator

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
ACTIVATIONS = {"RNN": 1, "GRU": 2, "LSTM": 3}


def small(c, *shape, **options):
    return c.tensor("float32", shape, special=False, low=-1, high=1, **options)


def draw_activations(c, count):
    names = [
        c.pick(["Tanh", "Sigmoid", "Relu", "Softsign", "HardSigmoid", "ScaledTanh", "Affine"]) for _ in range(count)
    ]
    given = [name for name in names if name in ("HardSigmoid", "ScaledTanh", "Affine")]
    alphas, betas = ([c.float(0.2, 0.8) for _ in given] or None for _ in range(2))
    return {"activations": names, "activation_alpha": alphas, "activation_beta": betas}


@generator("recurrent-unroll", opsets="7+", on="opset-13", deny="GRU LSTM RNN", cases=48)
def unrolled(c):
    op, direction = c.pick(list(GATES)), c.pick([None, "reverse", "bidirectional"])
    ways = 2 if direction == "bidirectional" else 1
    length, batch, width, size = c.int(1, 3), c.size(1, 3), c.int(1, 3), c.int(1, 3)
    gates = GATES[op] * size
    shortest = int(op == "RNN")  # For an empty sequence, ONNX Runtime's RNN returns memory that it never wrote.
    inputs = [small(c, length, batch, width), small(c, ways, gates, width), small(c, ways, gates, size)]
    optional = [
        lambda: small(c, ways, 2 * gates),
        lambda: c.given(lambda rng: rng.integers(shortest, length + 1, batch, np.int32), (batch,)),
        lambda: small(c, ways, batch, size),
        lambda: small(c, ways, batch, size),
        lambda: small(c, ways, 3 * size),
    ]
    inputs += [make() if c.chance() else None for make in optional[: 5 if op == "LSTM" else 3]]
    options = draw_activations(c, ways * ACTIVATIONS[op]) if op != "RNN" and c.chance(0.4) else {}
    if op != "RNN":
        options["input_forget" if op == "LSTM" else "linear_before_reset"] = c.maybe(1)
    outputs = 3 if op == "LSTM" else 2
    return c.op(op, *inputs, hidden_size=size, direction=direction, clip=c.maybe(0.7, 0.3), outputs=outputs, **options)


@generator("recurrent-form", opsets="14+", on="opset-13", cases=8)
def batch_first(c):
    length, batch, width, size = c.size(1, 3), c.size(1, 3), 2, 3
    x, weights, recurrence = small(c, batch, length, width), small(c, 1, size, width), small(c, 1, size, size)
    initial = small(c, batch, 1, size)
    states = [initial.value[:, 0]]
    for time in range(length):
        states.append(np.tanh(x.value[:, time] @ weights.value[0].T + states[-1] @ recurrence.value[0].T))
    c.expect(np.stack(states[1:], 1)[:, :, None], states[-1][:, None])
    return c.op("RNN", x, weights, recurrence, initial_h=initial, hidden_size=size, layout=1, outputs=2)


@generator("recurrent-last-step", opsets="11-19", on="rknn-2.3", cases=12)
def last_state(c):
    direction = c.pick([None, "bidirectional"])
    ways, size = 2 if direction else 1, c.int(1, 3)
    weights = [small(c, ways, *shape, constant=True) for shape in [(3 * size, 2), (3 * size, size), (6 * size,)]]
    x = small(c, c.int(1, 4), 1, 2, constant=False)
    return c.op("GRU", x, *weights, hidden_size=size, direction=direction, linear_before_reset=1, outputs=2)[1]
