"""Load a picture encoder's network once, and run it."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL.Image import Image
from safetensors.torch import load_file

from earlyrisk._utils.arrays import Floats
from earlyrisk._utils.files import PathLike
from earlyrisk._utils.threads import one_thread
from earlyrisk.features.encoder.model_files import locate
from earlyrisk.features.pictures.encoders import PictureEncoderSpec
from earlyrisk.features.pictures.vgg16 import Vgg16
from earlyrisk.features.pictures.vision_transformers import Dinov2, Siglip

#: The mean (first row) and standard deviation of each colour, as each network was trained.
_IMAGENET_SCALE = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
_SIGLIP_SCALE = np.full((2, 3), 0.5, np.float32)

#: The networks loaded so far. Weights are checked by hash, so any copy of them is the same.
_loaded: dict[PictureEncoderSpec, Callable[[Image], Floats]] = {}
_loading = threading.Lock()


def load_network(
    spec: PictureEncoderSpec, models_folder: PathLike | None
) -> Callable[[Image], Floats]:
    """Return a function that maps an RGB square to its vector. Threads may call it side by side.

    Each call runs one picture on one thread, so a vector depends neither on other pictures nor on
    the number of cores.
    """
    with _loading:
        if spec not in _loaded:
            _loaded[spec] = _load(spec, spec.weights(partial(locate, models_folder=models_folder)))
        return _loaded[spec]


def normalised(square: Image, scale: Floats = _IMAGENET_SCALE) -> torch.Tensor:
    """Return a picture's pixels, standardised by colour, with the shape (side, side, 3)."""
    mean, deviation = scale
    return torch.from_numpy((np.asarray(square, np.float32) / 255 - mean) / deviation)


@one_thread()
def _load(spec: PictureEncoderSpec, file: Path) -> Callable[[Image], Floats]:
    weights = load_file(file)
    forward: Callable[[torch.Tensor], torch.Tensor]
    if spec.name == "siglip":
        forward, scale = Siglip(weights), _SIGLIP_SCALE
    elif spec.name == "vgg16":
        forward, scale = Vgg16(weights), _IMAGENET_SCALE
    else:
        forward, scale = Dinov2(weights, spec.side), _IMAGENET_SCALE

    def encode(square: Image) -> Floats:
        with one_thread(), torch.inference_mode():
            return np.array(forward(normalised(square, scale)).numpy())

    return encode
