"""Tables in and out, with pandas. The scripts here are what a researcher would write for one job.

They trust their input, and work in a folder that has `data` and `out`.
"""

import numpy as np
import pandas as pd


def read_posts(folder: str = "data") -> pd.DataFrame:
    """Return the posts in order, with `k` and `label`."""
    posts = pd.read_csv(f"{folder}/posts.csv", keep_default_na=False)
    posts = posts.merge(pd.read_csv(f"{folder}/labels.csv")[["subject", "label"]], on="subject")
    order = [name for name in ("subject", "time") if name in posts]
    posts = posts.sort_values(order, kind="stable", ignore_index=True)
    return posts.assign(k=posts.groupby("subject").cumcount() + 1)


def write_posts(posts: pd.DataFrame) -> None:
    posts.sort_values(["subject", "time"]).to_parquet("out/posts.parquet", index=False)


def write_run(posts: pd.DataFrame, scores: np.ndarray, over: np.ndarray) -> None:
    run = posts[["subject", "k"]].assign(score=scores, alert=np.asarray(over, int))
    run.assign(alert=run.groupby("subject")["alert"].cummax()).to_csv("out/run.csv", index=False)
