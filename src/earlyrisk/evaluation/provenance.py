"""What is needed to repeat an evaluation, without anything that could not be shared."""

import hashlib
import json
import platform
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, fields, is_dataclass
from importlib.metadata import PackageNotFoundError, version
from numbers import Real
from typing import Any, Literal, get_origin

import polars as pl

from earlyrisk.data.cohort import Cohort
from earlyrisk.evaluation.fitting import Trial
from earlyrisk.evaluation.split import Split
from earlyrisk.features.linguistic.columns import FAMILIES, NAMES
from earlyrisk.models.anchor_transformer.anchors import ANCHOR, STANCES

WITHHELD = "<withheld>"
#: Settings whose values are names from earlyrisk's own lists, and so are safe to show.
_SAFE = {"use", "picture_encoder", "condition", "classifier", "language", "optimize", "signal"}
#: Settings whose values are safe to show only if they are among these.
_BUILT_IN = {
    "drop": {*NAMES, *FAMILIES},
    "anchor": set(ANCHOR.values()),
    "stances": {stance for stances in STANCES.values() for stance in stances},
}
_PACKAGES = (
    *("earlyrisk", "numpy", "scipy", "scikit-learn", "polars", "ctranslate2", "tokenizers"),
    *("torch", "gensim"),
)
_POSTS_AT_ONCE = 50_000


def shareable_settings(record: Any) -> dict[str, Any]:
    """Return a model's or a policy's fields, without text that may be a path or a term."""

    def shown(name: str, value: Any, is_choice: bool) -> Any:
        if is_dataclass(value):
            return shareable_settings(value)
        if isinstance(value, tuple | list):
            items = [shown(name, item, is_choice) for item in value]
            safe = tuple(item for item in items if item != WITHHELD)
            return safe if len(safe) == len(items) else (*safe, WITHHELD)
        if isinstance(value, str):
            is_ours = (is_choice or name in _SAFE) and re.fullmatch(r"[\w-]+", value)
            return value if is_ours or not value or value in _BUILT_IN.get(name, ()) else WITHHELD
        return value if value is None or isinstance(value, Real) else WITHHELD

    return {
        field.name: shown(
            field.name, getattr(record, field.name), get_origin(field.type) is Literal
        )
        for field in fields(record)
    }


def provenance(split: Split, trials: Mapping[str, Trial]) -> dict[str, Any]:
    """Return the settings, the fingerprints of the encoder and the data, and the versions."""
    detectors = {name: trial.detector for name, trial in trials.items()}
    first = next(iter(detectors.values()))
    encoder = next(
        (
            detector.encoder
            for detector in detectors.values()
            if detector.model.needs().uses_encoder
        ),
        None,
    )
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    revision = encoder and encoder.revision  # A folder has none, and its path is withheld.
    return {
        "chunks": asdict(first.chunks) if first.chunks else None,
        "models": {
            name: shareable_settings(detector.model) for name, detector in detectors.items()
        },
        "sources": {name: trial.sources for name, trial in trials.items()},
        "policy": shareable_settings(first.policy),
        "policies": {
            name: {"name": detector.policy.name} | shareable_settings(detector.policy)
            for name, detector in detectors.items()
        },
        "encoder": encoder and encoder.fingerprint,
        "encoder_name": f"{encoder.name}@{revision}" if encoder and revision else None,
        "data": fingerprint(split.training),
        "test_data": fingerprint(split.scored) if split.has_test_cohort else None,
        "versions": versions,
    }


def fingerprint(cohort: Cohort) -> str:
    """Hash the posts and labels as read, whatever their files. A picture counts by its name."""
    labels = cohort.labels
    digest = hashlib.sha256(json.dumps([str(labels.target), labels.shares.tolist()]).encode())
    names = pl.col("^image$").list.eval(pl.element().str.extract(r"([^/\\]*)$"))
    for posts in cohort.posts.drop("group", strict=False).iter_slices(_POSTS_AT_ONCE):
        digest.update(
            posts.select(sorted(posts.columns)).with_columns(names).write_ndjson().encode()
        )
    return digest.hexdigest()
