"""Read the keywords and limits of a selection, from a TOML file laid over the defaults."""

import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeAlias

from earlyrisk._utils.errors import InputError, examples
from earlyrisk._utils.files import PathLike
from earlyrisk.features.keywords import are_blank
from earlyrisk.prepare.selecting.profiles import ACCOUNTS
from earlyrisk.readers.toml import read_toml

#: Values by their dotted keys, such as "limits.fewest_posts".
Rules: TypeAlias = dict[str, Any]
KEYWORD_LISTS = ["at_risk.hashtags", "at_risk.bio", "controls.hashtags", "controls.risk_words"]
_START_FROM = "Start from what `earlyrisk select --print-rules` prints."


def default_rules() -> str:
    """Return the text of the default rules."""
    return files(__package__).joinpath("rules.toml").read_text("utf-8")


def read_rules(given: PathLike | Mapping[str, Any] | None) -> Rules:
    """Return the default rules, with those of a TOML file or a mapping laid over them."""
    rules = _dotted(tomllib.loads(default_rules()))
    if given is None:
        return rules
    source = "rules" if isinstance(given, Mapping) else given
    own = given if isinstance(given, Mapping) else read_toml(Path(given), "rules", _START_FROM)
    for key, value in _dotted(own).items():
        if key not in rules:
            raise InputError(
                f"{source}: there is no rule {examples([key])}. Choose from: {', '.join(rules)}."
            )
        if wanted := _wanted(key, value):
            raise InputError(f"{source}: {key} is {repr(value)[:60]}. Give {wanted}.")
        rules[key] = _keywords(f"{source}: {key}", value) if key in KEYWORD_LISTS else value
    return rules


def _dotted(tables: Mapping[str, Any]) -> Rules:
    rules: Rules = {}
    for name, table in tables.items():
        is_table = isinstance(table, Mapping)
        rules |= (
            {f"{name}.{key}": value for key, value in table.items()} if is_table else {name: table}
        )
    return rules


def _wanted(key: str, value: Any) -> str:
    """Describe what a rule's value should be, or return "" if it is valid."""
    is_list = isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
    if key == "limits.fewest_posts":
        sound, wanted = type(value) is int and 0 < value < 2**31, "a whole number above 0"
    elif key == "limits.most_link_share":
        sound, wanted = type(value) in (int, float) and 0 <= value <= 1, "a number from 0 to 1"
    elif key == "limits.excluded_accounts":
        sound = is_list and set(value) <= set(ACCOUNTS)
        wanted = f"a list of any of {examples(ACCOUNTS)}"
    else:
        sound = is_list and (bool(value) or key == "controls.risk_words")
        wanted = 'a list of keywords, such as ["one", "another"]'
    return "" if sound else wanted


def _keywords(place: str, given: list[str]) -> list[str]:
    keywords = [keyword.strip().lstrip("#＃") for keyword in given]
    for index in are_blank(keywords).arg_true().head(1):
        raise InputError(f"{place} holds {given[index]!r}, which has no word to find. Delete it.")
    return keywords
