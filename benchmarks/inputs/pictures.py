"""Made-up photos, and cohorts that post them."""

from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

from inputs.posts import CHAT, invented
from inputs.tables import write_cohort


def write_photos(folder: Path, count: int, width: int = 4000, height: int = 3000) -> list[Path]:
    """Shifted copies of noise with detail at every scale and a sensor's grain, as a photo has."""
    random = np.random.default_rng(0)
    pixels = random.normal(128, 4, (height, width, 1)).astype(np.float32).repeat(3, axis=2)
    for scale, strength in ((500, 40), (100, 22), (20, 12), (4, 7)):
        shape = height // scale + 1, width // scale + 1
        noise = random.normal(size=(*shape, 1)) + 0.4 * random.normal(size=(*shape, 3))
        layer = Image.fromarray((128 + strength * noise).clip(0, 255).astype(np.uint8))
        pixels += np.asarray(layer.resize((width, height)), np.float32) - 128
    photo = pixels.clip(0, 255).astype(np.uint8)
    paths = [folder / f"{number}.jpg" for number in range(count)]
    for number, path in enumerate(paths):
        Image.fromarray(np.roll(photo, 97 * number, axis=0)).save(path, quality=92)
    return paths


def photos(folder: Path, size: int) -> None:
    """Each post has a photo of 12 megapixels."""
    names = [path.name for path in write_photos(folder, size)]
    write_cohort(folder, invented(size, words=CHAT).with_columns(image=pl.Series(names)))


def training(folder: Path, size: int) -> None:
    names = [path.name for path in write_photos(folder, size, 320, 240)]
    write_cohort(folder, invented(size, words=CHAT, seed=1).with_columns(image=pl.Series(names)))
