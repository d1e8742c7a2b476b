"""Small invented pictures: dark and grey ones, and bright and colourful ones."""

import colorsys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw


def draw(seed, *, dark=False, size=(96, 72)):
    """Return a few shapes on a plain ground. Each seed gives another picture."""
    random = np.random.default_rng([seed, dark])
    low, high = ([0, 0, 0.05], [1, 0.15, 0.35]) if dark else ([0, 0.6, 0.75], [1, 1, 1])

    def colour():
        return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(*random.uniform(low, high)))

    picture = Image.new("RGB", size, colour())
    pen = ImageDraw.Draw(picture)
    for _ in range(6):
        corners = np.sort(random.uniform(0, size, (2, 2)), axis=0)
        (pen.rectangle if dark else pen.ellipse)(corners.ravel().tolist(), colour())
    return picture


def write_pictures(folder, count, *, dark=False, seed=0):
    """Write `count` different JPEG files, and return their absolute paths as strings."""
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for number in range(seed, seed + count):
        paths.append(str(folder / f"{'dark' if dark else 'bright'}-{number}.jpg"))
        draw(number, dark=dark).save(paths[-1], quality=90)
    return paths
