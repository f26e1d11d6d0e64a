import numpy as np

from .. import generator


@generator("stft", opsets="17+", on="opset-13 tensorrt-8.6", total=True)
def spectrogram(c):
    length, step = c.int(1, 9), c.int(1, 4)
    signal = c.tensor("float32", (c.size(1, 3), length + c.size(0, 7), 1), low=-1, high=1)
    window = c.maybe(c.tensor("float32", (length,), low=-1, high=1))
    frame_length = c.constant(length, "int64") if window is None or c.chance() else None
    c.tolerate(atol=1e-4)  # The terms of a sum can cancel.
    return c.op("STFT", signal, c.constant(step, "int64"), window, frame_length, onesided=c.int(0, 1))


@generator("stft", opsets="17+", on="opset-13", total=True, cases=6)
def complex_spectrogram(c):
    """ONNX Runtime 1.24 gives other numbers on each run."""
    length, step = c.int(1, 6), c.int(1, 4)
    signal = c.tensor("float32", (c.size(1, 3), length + c.size(0, 7), 2), low=-1, high=1)
    window = c.tensor("float32", (length,), low=-1, high=1)
    frames = np.lib.stride_tricks.sliding_window_view(signal.value @ np.array([1, 1j]), length, 1)[:, ::step]
    y = np.fft.fft(frames * window.value)
    c.expect(np.stack([y.real, y.imag], -1).astype("float32"))
    c.tolerate(atol=1e-5)
    return c.op("STFT", signal, c.constant(step, "int64"), window, onesided=0)


@generator("dft", opsets="20+", on="opset-13 tensorrt-7.2", total=True, cases=36)
def transform(c):
    inverse, onesided = c.in_turn([(0, 0), (0, 1), (1, 0), (1, 1)])
    before, after = c.shape(0, 2, low=1), c.shape(0, 1, low=1)
    parts = 1 + inverse if onesided else c.pick([1, 2])
    x = c.tensor("float32", (*before, c.int(2, 7), *after, parts), low=-1, high=1)
    length, axis = c.maybe(c.int(1, 9)), len(before)

    # ONNX Runtime 1.24 has no one-sided inverse.
    numbers = x.value @ np.array([1.0, 1j][:parts])
    y = [[np.fft.fft, np.fft.rfft], [np.fft.ifft, np.fft.irfft]][inverse][onesided](numbers, length, axis)
    c.expect(np.stack([y.real, y.imag] if np.iscomplexobj(y) else [y], -1).astype("float32"))
    c.tolerate(atol=1e-5)
    spelled = c.constant(axis - c.pick([0, x.rank]), "int64") if after or c.chance() else None
    return c.op("DFT", x, length and c.constant(length, "int64"), spelled, inverse=inverse, onesided=onesided)
