"""Turns a timm or torchvision ResNet-18 into the one file that classify reads, with batch norm folded in."""

import argparse
import importlib.util
import json
import re
import sys
from pathlib import Path
from typing import Any

try:
    import numpy as np
    import safetensors.numpy
    from huggingface_hub import snapshot_download
except ImportError as missing:
    sys.exit(f"prepare.py: the Python package {missing.name} is missing; `make deps resnet18` installs it")

BATCH_NORM_EPSILON = 1e-5
INPUT_SIDE = 224
IMAGENET_PREPROCESSING = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225], "crop_pct": 0.875}

Tensors = dict[str, Any]


class BadModel(Exception):
    pass


def model_folder(model: str) -> Path:
    if Path(model).is_dir():
        return Path(model)
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", model) or Path(model).parent.is_dir():
        raise BadModel(f"{model}: no such folder")
    try:
        return Path(snapshot_download(model, allow_patterns=["model.safetensors", "config.json"]))
    except Exception as error:  # the hub's client raises many kinds
        raise BadModel(f"{model}: not a folder, and cannot be fetched from Hugging Face: {error}") from error


def read_tensors(path: Path) -> Tensors:
    if not path.is_file():
        raise BadModel(f"{path}: no such file")
    try:
        return safetensors.numpy.load_file(path)
    except (safetensors.SafetensorError, TypeError) as error:
        raise BadModel(f"{path}: cut off, damaged or of an unsupported type ({error})") from error


def read_config(path: Path) -> dict[str, Any]:
    """The file is optional. Its pretrained_cfg is merged in."""
    try:
        config = json.loads(path.read_bytes()) if path.exists() else {}
        return IMAGENET_PREPROCESSING | config.get("pretrained_cfg", {}) | config
    except (ValueError, AttributeError, TypeError) as error:
        raise BadModel(f"{path}: cut off or damaged ({error})") from error


def convolutions() -> dict[str, str]:
    """Each convolution's name, with that of the batch norm after it."""
    pairs = {"conv1": "bn1"}
    for stage in range(1, 5):
        for block in (f"layer{stage}.0", f"layer{stage}.1"):
            pairs |= {f"{block}.conv{i}": f"{block}.bn{i}" for i in (1, 2)}
        if stage > 1:
            pairs[f"layer{stage}.0.downsample.0"] = f"layer{stage}.0.downsample.1"
    return pairs


def fold_batch_norm(tensors: Tensors) -> Tensors:
    unused = {name for name in tensors if not name.endswith("num_batches_tracked")}

    def take(name: str) -> Any:
        if name not in tensors:
            raise BadModel(f"not a ResNet-18: it has no {name}")
        unused.remove(name)
        return tensors[name].astype(np.float64)

    folded = {name: take(name) for name in ("fc.weight", "fc.bias")}
    for conv, norm in convolutions().items():
        scale = take(f"{norm}.weight") / np.sqrt(take(f"{norm}.running_var") + BATCH_NORM_EPSILON)
        folded[f"{conv}.weight"] = take(f"{conv}.weight") * scale[:, None, None, None]
        folded[f"{conv}.bias"] = take(f"{norm}.bias") - take(f"{norm}.running_mean") * scale
    if unused:
        raise BadModel(f"not a ResNet-18: it also has {min(unused)}")
    return folded


def imagenet_labels() -> list[str]:
    """From timm's data files. Importing timm itself would need PyTorch."""
    timm = importlib.util.find_spec("timm")
    if not timm or not timm.origin:
        raise BadModel("the ImageNet class names come from the package timm; `make deps resnet18` installs it")
    folder = Path(timm.origin).parent / "data" / "_info"
    lemmas = dict(line.split("\t") for line in (folder / "imagenet_synset_to_lemma.txt").read_text().splitlines())
    return [lemmas[synset] for synset in (folder / "imagenet_synsets.txt").read_text().split()]


def prepare(folder: Path, output: Path) -> None:
    tensors = fold_batch_norm(read_tensors(folder / "model.safetensors"))
    config = read_config(folder / "config.json")
    labels = config.get("label_names") or imagenet_labels()
    if len(labels) != len(tensors["fc.bias"]):
        raise BadModel(f"{len(tensors['fc.bias'])} classes but {len(labels)} names: set label_names in config.json")
    tensors |= {"input.mean": config["mean"], "input.std": config["std"]}
    metadata = {"labels": "\n".join(map(str, labels)), "short_side": str(int(INPUT_SIDE / config["crop_pct"]))}

    partial = output.with_suffix(".partial")
    partial.write_bytes(safetensors.numpy.save({k: np.asarray(v, np.float32) for k, v in tensors.items()}, metadata))
    partial.replace(output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a name on Hugging Face, or a folder with model.safetensors")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    try:
        prepare(model_folder(arguments.model), arguments.output)
    except (BadModel, OSError) as error:
        sys.exit(f"prepare.py: {error}")


if __name__ == "__main__":
    main()
