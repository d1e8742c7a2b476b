"""Keyed ids, shifted dates, and text without names, numbers or addresses."""

import hmac
import re
from pathlib import Path

import pandas as pd
import phonenumbers
from tables import read_posts, write_posts

WORD = re.compile(r"\w+")
ADDRESSES = re.compile(r"https?://\S+|www\.\S+|[\w.+-]+@[\w.-]+|@\w+|\bu/\w+")

posts, key = read_posts(), Path("key").read_bytes()
names = {part.lower() for name in pd.read_csv("data/subjects.csv")["name"] for part in name.split()}


def redacted(text: str) -> str:
    for phone in list(phonenumbers.PhoneNumberMatcher(text, "ES")):
        text = text.replace(phone.raw_string, "[phone]")
    text = ADDRESSES.sub("[link]", text)
    return WORD.sub(lambda word: "[name]" if word[0].lower() in names else word[0], text)


ids = {
    subject: hmac.digest(key, subject.encode(), "sha256").hex()
    for subject in posts["subject"].unique()
}
shifts = posts["subject"].map({subject: int(hashed, 16) % 365 for subject, hashed in ids.items()})
times = pd.to_datetime(posts["time"]) - pd.to_timedelta(shifts, "D")
write_posts(
    posts.assign(subject=posts["subject"].map(ids), time=times, text=posts["text"].map(redacted))
)
