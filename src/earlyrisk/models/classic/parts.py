"""Keep several parts' arrays in one dictionary."""

from earlyrisk.arrays import Arrays


def joined(**parts: Arrays) -> Arrays:
    return {f"{part}.{name}": parts[part][name] for part in parts for name in parts[part]}


def part_of(arrays: Arrays, part: str) -> Arrays:
    prefix = f"{part}."
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
