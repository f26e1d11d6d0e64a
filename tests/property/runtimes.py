"""The two oracles. Each gives a model's outputs, or a Fault."""

import multiprocessing
import os
import resource
import warnings
from dataclasses import dataclass

import numpy as np

SECONDS = 60
BYTES = 4 << 30


@dataclass
class Fault:
    message: str

    @property
    def lacks_kernel(self):
        return "NOT_IMPLEMENTED" in self.message

    def __bool__(self):
        return False


def attempt(action, *arguments):
    try:
        return action(*arguments)
    except Exception as error:  # Both runtimes raise whatever they like.
        return Fault(f"{type(error).__name__}: {error}"[:600])


def on_reference(model, feed, everything=False):
    """The outputs, or with `everything` all values by name."""
    from onnx.reference import ReferenceEvaluator  # Slow to import, and often not needed.

    def run():
        copies = {name: array.copy() for name, array in feed.items()}
        results = ReferenceEvaluator(model).run(None, copies, intermediate=everything)
        if everything:
            return {name: np.asarray(v) for name, v in results.items() if isinstance(v, np.ndarray | np.generic)}
        return [np.asarray(result) for result in results]

    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return attempt(run)


def serve(pipe, other_end):
    import onnxruntime as ort

    other_end.close()
    resource.setrlimit(resource.RLIMIT_DATA, (BYTES, BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ort.set_default_logger_severity(4)
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = options.enable_mem_pattern = options.enable_mem_reuse = False
    while request := attempt(pipe.recv):
        model, feeds = request
        session = attempt(ort.InferenceSession, model, options, ["CPUExecutionProvider"])
        pipe.send([session and attempt(session.run, None, feed) for feed in feeds])


class OnnxRuntime:
    """Takes several feeds at once. It runs in a child process, since a corner case can crash it."""

    def __init__(self):
        self.forget()
        os.register_at_fork(after_in_child=self.forget)  # Two workers on one pipe would get each other's answers.

    def forget(self):
        self.child = None

    def __call__(self, model, feeds):
        if self.child is None:
            self.pipe, theirs = multiprocessing.Pipe()
            self.child = multiprocessing.get_context("fork").Process(
                target=serve, args=(theirs, self.pipe), daemon=True
            )
            self.child.start()
            theirs.close()
        self.pipe.send((model.SerializeToString(), feeds))
        if self.pipe.poll(SECONDS) and (results := attempt(self.pipe.recv)):
            return results
        self.child.kill()
        self.child.join()
        self.child = None
        return [Fault("ONNX Runtime crashed")] if len(feeds) == 1 else [self(model, [feed])[0] for feed in feeds]


on_onnxruntime = OnnxRuntime()
