"""`ss3` beside PySS3, from raw text: same posts, taking turns, best of three.

PySS3 only gives each post's confidences. earlyrisk also sums them up and applies the policy.
"""

import json
import subprocess
import time
from pathlib import Path

import numpy as np
from common import REAL, parser, print_header, print_row

import earlyrisk as er


def ours(cohort: er.Cohort) -> list[float]:
    start = time.perf_counter()
    detector = er.Detector("ss3").fit(cohort)
    trained = time.perf_counter()
    detector.predict(cohort)
    return [trained - start, time.perf_counter() - trained]


def rival(python: str, cohort: er.Cohort) -> dict[str, list[float]]:
    classes = [str(cohort.labels[subject]) for subject in cohort.posts["subject"]]
    posts = json.dumps({"texts": cohort.posts["text"].to_list(), "classes": classes})
    command = [python, Path(__file__).with_name("rival_ss3.py")]
    printed = subprocess.check_output(command, input=posts, text=True)
    return {f"PySS3, {way}": seconds for way, seconds in json.loads(printed).items()}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("python", help="a Python with pyss3")
    options = arguments.parse_args()
    print_header("Cohort", "SS3", "Train (s)", "Classify (s)", "Lead to train", "Lead to classify")
    for name in [*REAL, "composed-depression-en"]:
        cohort = er.read(options.data / name)
        rounds = [{"earlyrisk": ours(cohort)} | rival(options.python, cohort) for _ in range(3)]
        best = {side: np.min([one[side] for one in rounds], axis=0) for side in rounds[0]}
        for side, seconds in best.items():
            leads = (f"{lead:.1f}x" for lead in seconds / best["earlyrisk"])
            print_row([name, side, *seconds, *leads])


if __name__ == "__main__":
    main()
