"""Negative against positive pictures of OASIS, by each encoder's vectors, in folds of themes."""

from pathlib import Path
from typing import get_args

import numpy as np
import polars as pl
from common import SEEDS, parser, unseen_third
from printing import print_header, print_row
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from earlyrisk.features.pictures.encoders import PictureEncoder
from earlyrisk.features.pictures.encoding import encode_pictures

RESNET = "microsoft/resnet-50"


def aucs(features: np.ndarray, ratings: pl.DataFrame) -> list[float]:
    """Out of fold, on all themes and on the unseen third."""
    negative, themes = (ratings["valence"] < 3.5).to_numpy(), ratings["theme"].to_numpy()
    unseen = unseen_third(themes)
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.01, max_iter=1000))
    found = []
    for seed in SEEDS:
        folds = StratifiedGroupKFold(5, shuffle=True, random_state=seed)
        scores = cross_val_predict(
            model, features, negative, groups=themes, cv=folds, method="decision_function"
        )
        found.append([roc_auc_score(negative[part], scores[part]) for part in (..., unseen)])
    return np.mean(found, axis=0).tolist()


def resnet(paths: list[Path]) -> np.ndarray:
    """The pooled last maps of a ResNet, which sees the squares that VGG16 does."""
    import torch
    from transformers import AutoModel

    from earlyrisk.features.pictures.decoding import read_picture
    from earlyrisk.features.pictures.networks import normalised

    model = AutoModel.from_pretrained(RESNET).to(memory_format=torch.channels_last)
    squares = (normalised(read_picture(str(path), 224))[None] for path in paths)
    with torch.inference_mode():
        return np.stack(
            [model(square.permute(0, 3, 1, 2)).pooler_output.ravel() for square in squares]
        )


def main() -> None:
    arguments = parser(__doc__, cache=True)
    arguments.add_argument("--resnet", action="store_true", help=f"measure {RESNET} too")
    options = arguments.parse_args()
    ratings = pl.read_csv(options.data / "oasis" / "ratings.csv")
    ratings = ratings.filter(~pl.col("valence").is_between(3.5, 4.5))
    paths = [options.data / "oasis" / name for name in ratings["image"]]
    print(f"{len(paths)} pictures, {unseen_third(ratings['theme']).sum()} in the unseen third")

    vectors = {}
    for name in get_args(PictureEncoder):
        encoded = encode_pictures(paths, name, cache=options.cache)
        vectors[name] = np.hstack([encoded.vectors, encoded.looks[:, 2:]])  # siglip's grimness
        looks = encoded.looks[:, :2]
    if options.resnet:
        vectors[RESNET] = resnet(paths)
    print_header("Features, with brightness and saturation", "Values", "AUC", "Unseen third")
    for name, rows in (vectors | {"those two alone": looks[:, :0]}).items():
        features = np.hstack([rows, looks])
        print_row([name, features.shape[1], *aucs(features, ratings)])


if __name__ == "__main__":
    main()
