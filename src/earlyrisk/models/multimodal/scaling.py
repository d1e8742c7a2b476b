"""Min-max scaling of the behaviour features, and the columns that they need."""

from itertools import compress

import numpy as np
import polars as pl

from earlyrisk.arrays import Arrays, Floats
from earlyrisk.columns.names import OFFSET
from earlyrisk.features.habits import HABITS
from earlyrisk.models.classic.classifiers import varying


def learn_scaling(rows: Floats, posts: pl.DataFrame) -> Arrays:
    """Keep the features that vary, which leaves out those that the posts lack a column for."""
    kept = varying(rows)
    lowest, highest = np.fmin.reduce(rows[:, kept]), np.fmax.reduce(rows[:, kept])
    return {
        "kept": kept,
        "lowest": lowest,
        "highest": highest,
        "mean": np.nanmean(rows[:, kept], axis=0),
        "local": np.array(OFFSET in posts.columns),
    }


def scaled(scaling: Arrays, rows: Floats) -> Floats:
    """Return values in [0, 1] less their training mean, which stands in for what is unknown."""
    lowest, highest = scaling["lowest"], scaling["highest"]
    values = (rows[:, scaling["kept"]].clip(lowest, highest) - scaling["mean"]) / (highest - lowest)
    return np.asarray(np.nan_to_num(values), np.float32)


def needed_columns(scaling: Arrays) -> list[str]:
    columns = list(dict.fromkeys(compress(HABITS.values(), scaling["kept"])))
    return [*columns, OFFSET] if "time" in columns and scaling["local"] else columns
