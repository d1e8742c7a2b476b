"""What the benchmarks share."""

import argparse
from collections.abc import Iterable
from pathlib import Path

REAL = ["cssrs", "esconv"]
COMPOSED = [
    "composed-depression-en",
    "composed-eating-en",
    "composed-depression-es",
    "composed-multimodal-zh",
]
SEEDS = (0, 1, 2)


def parser(description: str, *, cache: bool = False) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder that holds the cohorts")
    if cache:
        arguments.add_argument("--cache", required=True, help="a folder for embeddings")
    return arguments


def print_header(*titles: str) -> None:
    """Start a Markdown table."""
    print()
    print_row(titles)
    print("|---" * len(titles) + "|")


def print_row(cells: Iterable[object]) -> None:
    shown = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)
