"""One table of posts, by the quickest engine that pandas has for it."""

import sys
from functools import partial
from pathlib import Path

import pandas as pd
from tables import write_posts

READERS = {
    ".csv": partial(pd.read_csv, engine="pyarrow"),
    ".jsonl": partial(pd.read_json, lines=True, engine="pyarrow"),
    ".xlsx": partial(pd.read_excel, engine="calamine"),
}

posts = READERS[Path(sys.argv[1]).suffix](sys.argv[1])
write_posts(posts.assign(time=pd.to_datetime(posts["time"], utc=True)))
