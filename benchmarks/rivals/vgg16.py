"""The usual way with pictures: decode in full, resize, and run VGG16 in float32 on every core."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import load_file
from torch.nn import functional

REVISION = "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"
MEAN, SPREAD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
BATCH = 8


def load_weights() -> dict[str, torch.Tensor]:
    return load_file(hf_hub_download("timm/vgg16.tv_in1k", "model.safetensors", revision=REVISION))


def encode(weights: dict[str, torch.Tensor], each: Callable, paths: list[Path]) -> np.ndarray:
    """`each` maps the decoding over the paths."""

    def read(path: Path) -> torch.Tensor:
        with Image.open(path) as picture:
            square = picture.convert("RGB").resize((224, 224), Image.Resampling.BILINEAR)
        return ((torch.tensor(np.array(square)) / 255 - MEAN) / SPREAD).permute(2, 0, 1)

    def layer(name: str) -> tuple[torch.Tensor, torch.Tensor]:
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    def forward(values: torch.Tensor) -> torch.Tensor:
        for stage in ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28)):
            for number in stage:
                values = functional.conv2d(values, *layer(f"features.{number}"), padding=1).relu_()
            values = functional.max_pool2d(values, 2)
        for weight, bias in map(layer, ("pre_logits.fc1", "pre_logits.fc2")):
            values = functional.linear(values.flatten(1), weight.flatten(1), bias).relu_()
        return values

    with torch.inference_mode():
        batches = torch.stack(list(each(read, paths))).contiguous().split(BATCH)
        return torch.cat([forward(batch) for batch in batches]).numpy()


if __name__ == "__main__":
    np.save("out/vectors", encode(load_weights(), map, sorted(Path("data").glob("*.jpg"))))
