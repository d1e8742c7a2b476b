"""What is needed to repeat an evaluation, in a form that can be passed around."""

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
#: Settings whose text names something of earlyrisk's own.
_NAMING = {"use", "picture_encoder", "condition", "classifier", "language", "optimize", "signal"}
#: Settings whose text is shown if it is among these.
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
            items = [shown(name, one, is_choice) for one in value]
            return (*(one for one in items if one != WITHHELD), *[WITHHELD] * (WITHHELD in items))
        if isinstance(value, str):
            is_ours = (is_choice or name in _NAMING) and re.fullmatch(r"[\w-]+", value)
            return value if is_ours or not value or value in _BUILT_IN.get(name, ()) else WITHHELD
        return value if value is None or isinstance(value, Real) else WITHHELD

    return {
        one.name: shown(one.name, getattr(record, one.name), get_origin(one.type) is Literal)
        for one in fields(record)
    }


def provenance(split: Split, trials: Mapping[str, Trial]) -> dict[str, Any]:
    detectors = {name: trial.first for name, trial in trials.items()}
    first = next(iter(detectors.values()))
    encoder = next((one.encoder for one in detectors.values() if one.model.uses_encoder), None)
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    revision = encoder and encoder.revision  # a folder has none, and its path is not told
    return {
        "chunks": asdict(first.chunks) if first.chunks else None,
        "models": {name: shareable_settings(one.model) for name, one in detectors.items()},
        "sources": {name: trial.sources for name, trial in trials.items()},
        "policy": shareable_settings(first.policy),
        "policies": {
            name: {"name": one.policy.name} | shareable_settings(one.policy)
            for name, one in detectors.items()
        },
        "encoder": encoder and encoder.fingerprint,
        "encoder_name": f"{encoder.name}@{revision}" if encoder and revision else None,
        "data": fingerprint(split.training),
        "test_data": None if split.scored is split.training else fingerprint(split.scored),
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
