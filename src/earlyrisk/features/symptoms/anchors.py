"""The anchor sentences: our own lists, or a user's file."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from earlyrisk._utils.errors import InputError, examples
from earlyrisk._utils.files import PathLike
from earlyrisk.readers.toml import read_toml

#: As a condition, every symptom at once.
ALL = "all"
LANGUAGES = ("en", "es", "zh")

_CONTRASTS, _WITH_OURS = "contrasts", "built_in_contrasts"
#: A symptom's name heads a column, so it cannot be that of another.
_TAKEN = (ALL, "subject", "k", "posts", "overall", "peak", "peak_k", "strongest")
_MOST_SYMPTOMS, _MOST_SENTENCES = 200, 5000
_START_FROM = "Start from what `earlyrisk symptoms --print-anchors en` prints."


@dataclass(frozen=True)
class Symptom:
    name: str
    condition: str
    sentences: tuple[str, ...]


@dataclass(frozen=True)
class Anchors:
    symptoms: tuple[Symptom, ...]
    #: What is easily mistaken for a symptom, or is plainly none.
    contrasts: tuple[str, ...]


def read_anchors(path: PathLike | None = None, condition: str | Sequence[str] = ALL) -> Anchors:
    """Return a file's anchors, or else ours. `condition` names conditions or symptoms to keep."""
    anchors = _from_file(Path(path)) if path else _built_in()
    named = (condition if isinstance(condition, str) else ",".join(condition)).split(",")
    wanted = {name.strip().casefold() for name in named} - {""} or {ALL}
    known = [ALL, *(one.condition for one in anchors.symptoms)]
    known += [one.name for one in anchors.symptoms]
    if unknown := sorted(wanted - {name.casefold() for name in known}):
        raise InputError(
            f"There is no condition or symptom {examples(unknown)}. "
            f"Choose from: {', '.join(dict.fromkeys(known))}."
        )
    kept = (
        one
        for one in anchors.symptoms
        if wanted & {ALL, one.condition.casefold(), one.name.casefold()}
    )
    return Anchors(tuple(kept), anchors.contrasts)


def built_in_list(language: str) -> str:
    """Return our anchors in one language, as TOML."""
    if language not in LANGUAGES:
        raise InputError(f"There are no anchors in {language!r}. Use: {', '.join(LANGUAGES)}.")
    return (files("earlyrisk.features.symptoms") / "lists" / f"{language}.toml").read_text("utf-8")


@cache
def _built_in() -> Anchors:
    """All languages serve every cohort, as the encoder is multilingual and people mix them."""
    lists = [_parsed(language, tomllib.loads(built_in_list(language))) for language in LANGUAGES]
    symptoms = (
        Symptom(same[0].name, same[0].condition, sum((one.sentences for one in same), ()))
        for same in zip(*(anchors.symptoms for anchors in lists), strict=True)
    )
    return Anchors(tuple(symptoms), sum((anchors.contrasts for anchors in lists), ()))


def _from_file(path: Path) -> Anchors:
    tables = read_toml(path, "anchors", _START_FROM)
    if not isinstance(with_ours := tables.pop(_WITH_OURS, True), bool):
        raise InputError(f"{path}: write {_WITH_OURS} = true or false, without quotes.")
    own = _parsed(str(path), tables)
    # With only a few contrasts, ordinary sentences would seem similar to every symptom.
    contrasts = own.contrasts + (_built_in().contrasts if with_ours else ())
    return Anchors(own.symptoms, tuple(dict.fromkeys(contrasts)))


def _parsed(source: str, tables: dict[str, Any]) -> Anchors:
    """A table is a condition, and a list a symptom. A list outside any table is both."""
    symptoms: dict[str, Symptom] = {}
    contrasts: tuple[str, ...] = ()
    for condition, table in tables.items():
        for name, listed in (table if isinstance(table, dict) else {condition: table}).items():
            sentences = _sentences(source, name, listed)
            if condition.casefold() == _CONTRASTS:
                contrasts += sentences
            elif fault := _fault(name, sentences, name.casefold() in symptoms):
                raise InputError(f"{source}: the symptom {examples([name])} {fault}.")
            else:
                symptoms[name.casefold()] = Symptom(name, condition, sentences)
    if not symptoms:
        raise InputError(f"{source}: this lists no symptom. {_START_FROM}")
    count = len(contrasts) + sum(len(one.sentences) for one in symptoms.values())
    if len(symptoms) > _MOST_SYMPTOMS or count > _MOST_SENTENCES:
        raise InputError(
            f"{source}: this has {len(symptoms)} symptoms and {count} sentences. Keep to "
            f"{_MOST_SYMPTOMS} and {_MOST_SENTENCES}."
        )
    return Anchors(tuple(symptoms.values()), contrasts)


def _sentences(source: str, name: str, listed: Any) -> tuple[str, ...]:
    if name == _WITH_OURS:
        raise InputError(f"{source}: {name} lies within a table. Move it to the top of the file.")
    listed = listed if isinstance(listed, list) else [listed]
    if not all(isinstance(one, str) for one in listed):
        raise InputError(
            f'{source}: {examples([name])} is not a list of sentences, such as ["One.", "Two."]. '
            f"{_START_FROM}"
        )
    return tuple(filter(None, (" ".join(one.split()) for one in listed)))


def _fault(name: str, sentences: tuple[str, ...], is_repeated: bool) -> str:
    if name.casefold() == _CONTRASTS:
        return f"lies within a condition. Put the line [{_CONTRASTS}] above it"
    if is_repeated:
        return "is listed twice. Join the lists, or rename one"
    if name.casefold() in _TAKEN:
        return f"has a name that is taken, as are {', '.join(_TAKEN)}. Rename it"
    if not re.fullmatch(r"\w[\w -]{0,59}", name):
        return "cannot head a column. Name it with up to 60 letters, digits, spaces, _ or -"
    return "" if sentences else "has no sentence. Add some, or delete it"
