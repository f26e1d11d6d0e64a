"""The models, and the PyTorch that exports them."""

from dataclasses import dataclass, replace
from pathlib import Path

from tools.harness.install import CACHE, conda_python, execute, once

PYTORCH = "2.14.1"
LIBRARIES = ("transformers==5.27.1", "onnxscript==0.7.2", "timm==1.0.32", "torchvision==0.29.2")
ULTRALYTICS = "ultralytics==8.4.190"
# What its export needs of its requirements, with an OpenCV that needs no display.
FOR_ULTRALYTICS = ("opencv-python-headless", "onnxslim", "onnxruntime", "matplotlib", "psutil", "requests")
EXPORTS = f"exports-{PYTORCH}"
SENTENCES = ["The film is slow at first, but its last hour is a delight.", "A dull, tired plot."]

Axes = dict[int, str]
TEXT: Axes = {0: "batch", 1: "sequence"}
REPLY: Axes = {0: "batch", 1: "reply"}
IMAGE: Axes = {0: "batch", 2: "height", 3: "width"}
BATCH: Axes = {0: "batch"}
TOKENS = {"input_ids": TEXT, "attention_mask": TEXT}


@dataclass(frozen=True)
class Model:
    name: str
    repository: str
    architecture: str  # The class in transformers.
    inputs: dict[str, Axes]  # With their dynamic axes.
    outputs: tuple[str, ...] = ("logits",)
    exporters: tuple[str, ...] = ("torchscript", "dynamo")
    published: str | None = None  # The repository of a ready-made ONNX file, which is then used instead of an export.

    def case(self, exporter: str) -> str:
        return f"{self.name}-{exporter}"


WHISPER = Model(
    "whisper",
    "openai/whisper-tiny",
    "WhisperForConditionalGeneration",
    {"input_features": BATCH, "decoder_input_ids": REPLY},
)
MODELS = (
    Model(
        "minilm",
        "sentence-transformers/all-MiniLM-L6-v2",
        "BertModel",
        TOKENS | {"token_type_ids": TEXT},
        ("last_hidden_state",),
        exporters=("published",),
        published="Xenova/all-MiniLM-L6-v2",
    ),
    Model(
        "distilbert",
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        "DistilBertForSequenceClassification",
        TOKENS,
    ),
    Model("t5", "google-t5/t5-small", "T5ForConditionalGeneration", TOKENS | {"decoder_input_ids": REPLY}),
    # Without a mask, transformers looks for packed sequences with torch.diff, which TorchScript cannot export.
    replace(WHISPER, inputs=WHISPER.inputs | {"decoder_attention_mask": REPLY}, exporters=("torchscript",)),
    replace(WHISPER, exporters=("dynamo",)),
    Model(
        "detr", "facebook/detr-resnet-50", "DetrForObjectDetection", {"pixel_values": IMAGE}, ("logits", "pred_boxes")
    ),
    Model("gpt2", "openai-community/gpt2", "GPT2LMHeadModel", TOKENS),
    Model("resnet", "microsoft/resnet-50", "ResNetForImageClassification", {"pixel_values": IMAGE}),
    Model("vit", "google/vit-base-patch16-224", "ViTForImageClassification", {"pixel_values": BATCH}),
    Model(
        "bert",
        "google-bert/bert-base-uncased",
        "BertModel",
        TOKENS | {"token_type_ids": TEXT},
        ("last_hidden_state", "pooler_output"),
    ),
)


@dataclass(frozen=True)
class Detector:
    name: str
    builder: str  # The function in torchvision.models.detection.
    dynamic: bool  # Whether the image may have any size.


DETECTORS = (
    Detector("ssdlite", "ssdlite320_mobilenet_v3_large", dynamic=False),
    Detector("ssdlite-dynamic", "ssdlite320_mobilenet_v3_large", dynamic=True),
    Detector("retinanet", "retinanet_resnet50_fpn", dynamic=False),
    Detector("retinanet-dynamic", "retinanet_resnet50_fpn", dynamic=True),
)


@dataclass(frozen=True)
class Yolo:
    name: str
    config: str  # The architecture, as Ultralytics names it.
    dynamic: bool  # Whether the image may have any size, and the batch be 1 or 2.


YOLOS = tuple(
    Yolo(f"yolo11n-{task}{'-dynamic' * dynamic}", f"yolo11n{suffix}.yaml", dynamic)
    for task, suffix in {"detect": "", "segment": "-seg", "pose": "-pose"}.items()
    for dynamic in (False, True)
)


def export_folder(case: str) -> Path:
    return CACHE / f"{EXPORTS}-{case}"


def python_with_pytorch(libraries: tuple[str, ...] = LIBRARIES) -> Path:
    """PyTorch comes from conda-forge, whose build needs no CUDA. The rest is newer as wheels."""
    python = conda_python("python=3.13", f"pytorch-cpu={PYTORCH}", "pip")

    def make(folder: Path) -> None:
        execute(python, "-m", "venv", "--system-site-packages", "--without-pip", folder)
        execute(folder / "bin/python", "-m", "pip", "install", "--no-compile", "--only-binary", ":all:", *libraries)

    return once("+".join(libraries).replace("==", "-"), make) / "bin/python"


def folder_with_ultralytics() -> Path:
    """For the path of `python_with_pytorch`."""
    install = (python_with_pytorch(), "-m", "pip", "install", "--no-compile", "--only-binary", ":all:")

    def make(folder: Path) -> None:
        execute(*install, "--target", folder, *FOR_ULTRALYTICS)
        execute(*install, "--target", folder, "--no-deps", ULTRALYTICS)

    return once(ULTRALYTICS.replace("==", "-"), make)
