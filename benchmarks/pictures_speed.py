"""Pictures a second from 12-megapixel JPEG files: same files, taking turns, best of three."""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import get_args

import joblib
import numpy as np
import torch
from inputs.pictures import write_photos
from printing import print_header, print_row
from rivals import vgg16
from sklearn.metrics.pairwise import paired_cosine_distances

from earlyrisk.features.pictures.encoders import PictureEncoder
from earlyrisk.features.pictures.encoding import encode_pictures

PLAIN = "plain VGG16"


def ours(encoder: str, paths: list[Path]) -> np.ndarray:
    return encode_pictures(paths, encoder).vectors


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--pictures", type=int, default=24)
    count, cores = arguments.parse_args().pictures, joblib.cpu_count()
    torch.set_num_threads(cores)
    weights = vgg16.load_weights()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(cores) as threads:
        paths = write_photos(Path(scratch), count)
        print(f"{count} files of {paths[0].stat().st_size / 1e6:.1f} MB, {cores} core(s)")
        sides = {
            PLAIN: partial(vgg16.encode, weights, map),
            f"{PLAIN}, decoding on every core": partial(vgg16.encode, weights, threads.map),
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
