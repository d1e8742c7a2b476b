"""Load a picture encoder's network once, and run it."""

import threading
from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from PIL.Image import Image
from safetensors.torch import load_file

from earlyrisk._utils.arrays import Floats
from earlyrisk._utils.threads import one_thread
from earlyrisk.features.pictures.dinov2 import Dinov2
from earlyrisk.features.pictures.encoders import Recipe
from earlyrisk.features.pictures.siglip import Siglip
from earlyrisk.features.pictures.vgg16 import Vgg16

#: The mean and the deviation of each colour that a network was trained with.
_IMAGENET = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
_HALVES = np.full((2, 3), 0.5, np.float32)

_loading = threading.Lock()


def network(recipe: Recipe) -> Callable[[Image], Floats]:
    """Return a function from an RGB square to its vector, which many threads may call at once.

    It takes one picture on one thread, so a vector hangs on neither a batch nor the core count.
    """
    with _loading:
        return _load(recipe)


@cache
@one_thread()
def _load(recipe: Recipe) -> Callable[[Image], Floats]:
    file, scale = recipe.weights(), _IMAGENET
    forward: Callable[[torch.Tensor], torch.Tensor]
    if recipe.name == "siglip":
        forward, scale = Siglip(load_file(file)), _HALVES
    elif recipe.name == "vgg16":
        forward = Vgg16(load_file(file))
    else:
        forward = Dinov2(load_file(file), recipe.side)

    def run(square: Image) -> Floats:
        with one_thread(), torch.inference_mode():
            return np.array(forward(normalised(square, scale)).numpy())

    return run


def normalised(square: Image, scale: Floats = _IMAGENET) -> torch.Tensor:
    return torch.from_numpy((np.asarray(square, np.float32) / 255 - scale[0]) / scale[1])
