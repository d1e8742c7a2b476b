"""Pictures a second from 12-megapixel JPEG files: same files, taking turns, best of three."""

import argparse
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import get_args

import joblib
import numpy as np
import torch
from common import print_header, print_row
from PIL import Image
from safetensors.torch import load_file
from sklearn.metrics.pairwise import paired_cosine_distances
from torch.nn import functional

from earlyrisk.features.pictures import PictureEncoder, encode_pictures
from earlyrisk.features.pictures.encoders import RECIPES
from earlyrisk.features.pictures.networks import normalised

WIDTH, HEIGHT = 4000, 3000
PLAIN = "plain VGG16"
BATCH = 8


def write_photos(folder: Path, count: int) -> list[Path]:
    """Shifted copies of noise with detail at every scale and a sensor's grain, as a photo has."""
    random = np.random.default_rng(0)
    pixels = random.normal(128, 4, (HEIGHT, WIDTH, 1)).astype(np.float32).repeat(3, axis=2)
    for scale, strength in ((500, 40), (100, 22), (20, 12), (4, 7)):
        shape = HEIGHT // scale, WIDTH // scale
        noise = random.normal(size=(*shape, 1)) + 0.4 * random.normal(size=(*shape, 3))
        layer = Image.fromarray((128 + strength * noise).clip(0, 255).astype(np.uint8))
        pixels += np.asarray(layer.resize((WIDTH, HEIGHT)), np.float32) - 128
    photo = pixels.clip(0, 255).astype(np.uint8)
    paths = [folder / f"{number}.jpg" for number in range(count)]
    for number, path in enumerate(paths):
        Image.fromarray(np.roll(photo, 97 * number, axis=0)).save(path, quality=92)
    return paths


def plain_vgg16(weights: dict[str, torch.Tensor], each: Callable, paths: list[Path]) -> np.ndarray:
    """The usual way: decode in full, resize, and run batches in float32 on every core."""

    def read(path: Path) -> torch.Tensor:
        with Image.open(path) as picture:
            square = picture.convert("RGB").resize((224, 224), Image.Resampling.BILINEAR)
        return normalised(square).permute(2, 0, 1)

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


def ours(encoder: str, paths: list[Path]) -> np.ndarray:
    return encode_pictures(paths, encoder).vectors


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--pictures", type=int, default=24)
    count, cores = arguments.parse_args().pictures, joblib.cpu_count()
    torch.set_num_threads(cores)
    weights = load_file(RECIPES["vgg16"].weights())
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(cores) as threads:
        paths = write_photos(Path(scratch), count)
        print(f"{count} files of {paths[0].stat().st_size / 1e6:.1f} MB, {cores} core(s)")
        sides = {
            PLAIN: partial(plain_vgg16, weights, map),
            f"{PLAIN}, decoding on every core": partial(plain_vgg16, weights, threads.map),
        } | {name: partial(ours, name) for name in get_args(PictureEncoder)}
        for encode in sides.values():
            encode(paths[:2])
        best, vectors = dict.fromkeys(sides, np.inf), {}
        for _ in range(3):
            for side, encode in sides.items():
                start = time.perf_counter()
                vectors[side] = encode(paths)
                best[side] = min(best[side], time.perf_counter() - start)

    print_header("Encoder", "Pictures/s", f"Against {PLAIN}")
    for side, seconds in best.items():
        print_row([side, f"{count / seconds:.1f}", f"{best[PLAIN] / seconds:.2f}x"])
    cosine = 1 - paired_cosine_distances(vectors["vgg16"], vectors[PLAIN]).mean()
    print(f"\nMean cosine of vgg16 to {PLAIN}, which decodes and resizes otherwise: {cosine:.4f}")


if __name__ == "__main__":
    main()
