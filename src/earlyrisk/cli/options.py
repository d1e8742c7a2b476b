"""The arguments and options that commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Data = Annotated[
    Path,
    Argument(
        metavar="DATA",
        help="Posts as CSV, JSON Lines or Parquet, or a folder with posts.csv and labels.csv.",
    ),
]
Labels = Annotated[
    Path | None,
    Option(metavar="FILE", help="A table of subject and label, if not the folder's labels.csv."),
]
Target = Annotated[
    str | None, Option(metavar="COLUMN", help="The column of labels, if not 'label'.")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A model's setting; MODEL.KEY for one of several."),
]
Encoder = Annotated[
    str | None,
    Option(metavar="NAME|DIR", help="A sentence-transformers model, on the hub or in a folder."),
]
Cache = Annotated[
    Path | None,
    Option(metavar="DIR", help="Keep embeddings here between runs. They are personal data."),
]
Seed = Annotated[int, Option(metavar="N", min=0, help="Seeds the folds and the resamples.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]

Optimize = Annotated[
    str | None,
    Option(
        metavar="METRIC",
        help="Tune the policy for macro-f1 (the default), erde5, erde30, erde50 or f-latency.",
    ),
]
MaxFalseAlerts = Annotated[
    float | None,
    Option(
        metavar="SHARE", help="Set the threshold to alert about this share of controls at most."
    ),
]
Threshold = Annotated[float | None, Option(metavar="SCORE", help="Fix the threshold.")]
LeastK = Annotated[int | None, Option(metavar="K", help="Fix the first post that may alert.")]
Consecutive = Annotated[
    int | None, Option(metavar="N", help="Fix how many rounds in a row must reach the threshold.")
]
