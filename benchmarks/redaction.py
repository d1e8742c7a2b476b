"""Redacting invented posts, against phonenumbers with regular expressions and a set of names.

The rival needs: pip install phonenumbers
"""

import random
import re
import time
from collections.abc import Callable

import phonenumbers
import polars as pl
from common import print_header, print_row

from earlyrisk.demo import invented_cohort
from earlyrisk.redaction import redact

POSTS, CONTACTS, RIVALS_POSTS = (100_000, 1_000_000), 3000, 100_000
WORD = re.compile(r"\w+")
ADDRESSES = re.compile(r"https?://\S+|www\.\S+|[\w.+-]+@[\w.-]+|@\w+|\bu/\w+")


def invented(count: int) -> tuple[list[str], list[str]]:
    """Return posts, of which one in five holds something to remove, and contacts."""
    chance = random.Random(0)

    def word() -> str:
        return "".join(chance.choice("bdfgklmrtz") + chance.choice("aeiou") for _ in "abc").title()

    names = [f"{word()} {word()}" for _ in range(CONTACTS)] + ["Will", "Hope", "Mum ❤️", "王小明"]
    sentences = invented_cohort().posts["text"].to_list()

    def post() -> str:
        phone = f"+34 6{chance.randrange(10**8):08}"
        name = chance.choice(names)
        found = [name, name.split()[0], phone, f"@{word()}", f"https://example.org/{word()}"]
        return f"{chance.choice(sentences)} {chance.choice(found) if chance.random() < 0.2 else ''}"

    return [post() for _ in range(count)], names


def rival(texts: list[str], names: list[str]) -> list[str]:
    parts = {part.lower() for name in names for part in name.split()}

    def named(word: re.Match[str]) -> str:
        return "[name]" if word[0].lower() in parts else word[0]

    def one(text: str) -> str:
        for phone in list(phonenumbers.PhoneNumberMatcher(text, "ES")):
            text = text.replace(phone.raw_string, "[phone]")
        return WORD.sub(named, ADDRESSES.sub("[link]", text))

    return [one(text) for text in texts]


def measure(
    title: str, work: Callable[..., object], texts: pl.Series | list[str], names: list[str]
) -> None:
    start, cpu = time.perf_counter(), time.process_time()
    work(texts, names)
    seconds = time.perf_counter() - start
    print_row([title, len(texts), seconds, time.process_time() - cpu, round(len(texts) / seconds)])


def main() -> None:
    texts, names = invented(max(POSTS))
    print_header("Method", "Posts", "Seconds", "CPU seconds", "Posts a second")
    for count in POSTS:
        measure("earlyrisk", redact, pl.Series(texts[:count]), names)
    measure("phonenumbers and re", rival, texts[:RIVALS_POSTS], names)


if __name__ == "__main__":
    main()
