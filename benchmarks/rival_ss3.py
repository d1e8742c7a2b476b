"""Time PySS3. ss3_speed.py runs this in the rival's own environment.

Its input is a JSON object of texts and their classes. For each way of preparing the texts, it
prints the seconds to train and to classify.
"""

import json
import string
import sys
import time

import pyss3

SPACES = str.maketrans(dict.fromkeys(string.punctuation, " ") | {"'": None})


def timed(texts: list[str], classes: list[str], own_cleaning: bool) -> list[float]:
    def prepared() -> list[str]:
        return texts if own_cleaning else [text.lower().translate(SPACES) for text in texts]

    model = pyss3.SS3(cv_m="gv", sg_m="vanilla")
    start = time.perf_counter()
    model.fit(prepared(), classes, prep=own_cleaning)
    training = time.perf_counter() - start
    model.predict_proba(["warm up"])  # builds its table of word values, which is not timed
    start = time.perf_counter()
    model.predict_proba(prepared(), prep=own_cleaning)  # its fast path, with numpy
    return [training, time.perf_counter() - start]


def main() -> None:
    pyss3.set_verbosity(0)
    posts = json.load(sys.stdin)
    ways = {"its own cleaning": True, "str.translate to clean": False}
    print(json.dumps({way: timed(**posts, own_cleaning=own) for way, own in ways.items()}))


if __name__ == "__main__":
    main()
