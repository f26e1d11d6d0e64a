"""Element types, and arrays with the values that break rewrites."""

import numpy as np
import onnx

# A repeated name is drawn more often.
FLOATS = ("float32", "float32", "float32", "float16", "float64")
SIGNED = ("int64", "int64", "int32", "int32", "int16", "int8")
UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
INDICES = ("int64", "int32")
BOOL = ("bool",)
INTEGERS = SIGNED + UNSIGNED
NUMBERS = FLOATS * 3 + SIGNED + INTEGERS
ANY = NUMBERS + BOOL * 3

# On either side of where float16, float32, int32 and double stop holding every integer.
NEAR_LIMITS = [sign * (2**bits + side) for bits in (11, 24, 31, 53) for side in (1, -1) for sign in (1, -1)]


def code(dtype):
    """ONNX's number for an element type, as Cast's `to` takes it."""
    return onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def is_float(dtype):
    return np.dtype(dtype).kind == "f" or "float" in np.dtype(dtype).name


def sprinkle(rng, array, values):
    if values:
        chosen = rng.random(array.shape) < 0.3
        array[chosen] = np.array(values, array.dtype)[rng.integers(len(values), size=chosen.sum())]
    return array


def floats(rng, dtype, count, low, high, special, nan, scale):
    lowest, highest = -np.inf if low is None else low, np.inf if high is None else high
    if low is not None and high is not None:
        array = rng.uniform(low, high, count)
    else:
        array = rng.normal(0, 2 * scale, count)
        array = low + abs(array) if low is not None else high - abs(array) if high is not None else array
    if rng.random() < 0.4:  # Ties, zeros and halves.
        array = np.clip(np.round(array * 2) / 2, lowest, highest)
    if rng.random() < special:
        edges = [v for v in (np.inf, -np.inf, -0.0, 0.0, lowest, highest) if lowest <= v <= highest]
        sprinkle(rng, array, edges + [np.nan] * 2 * (nan and low is None and high is None))
    return array.astype(dtype)


def integers(rng, dtype, count, low, high, special, scale):
    info = np.iinfo(dtype)
    lowest, highest = max(info.min, info.min if low is None else low), min(info.max, info.max if high is None else high)
    reach = int(6 * scale)
    start = min(max(lowest, -reach), highest) if low is None else lowest
    end = max(min(highest, reach), start + reach if lowest >= reach else start) if high is None else highest
    array = rng.integers(start, min(end, highest), count, dtype, endpoint=True)
    if rng.random() < special:
        edges = [lowest, highest, lowest, highest, highest - 1, *NEAR_LIMITS]
        sprinkle(rng, array, [v for v in edges if lowest <= v <= highest])
    return array


def draw(rng, dtype, shape, low=None, high=None, special=0.4, nan=True, scale=1):
    """`special` is the chance that the array holds special values at all."""
    count = int(np.prod(shape, dtype=np.int64))
    if np.dtype(dtype) == bool:
        array = rng.random(count) < rng.choice([0, 1, 0.2, 0.8] + [0.5] * 8)
    elif is_float(dtype):
        array = floats(rng, dtype, count, low, high, special, nan, scale)
    else:
        array = integers(rng, dtype, count, low, high, special, scale) if count else np.zeros(0, dtype)
    return array.reshape(shape)
