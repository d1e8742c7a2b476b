"""Releases of eRisk and MentalRiskES."""

import json
from pathlib import Path

import polars as pl

from inputs.posts import CHAT, invented, labels_of


def erisk(folder: Path, size: int) -> None:
    """Newest first. One writing in ten has a damaged entity."""
    posts = invented(size, each=660)
    damage = pl.when(pl.int_range(pl.len()) % 10 == 0).then(pl.lit(" didn #8217;t")).fill_null("")
    writing = pl.format(
        "<WRITING>\n\t<TITLE> </TITLE>\n\t<DATE> {} </DATE>\n\t<INFO> reddit post </INFO>\n"
        "\t<TEXT> {}{} </TEXT>\n</WRITING>\n",
        pl.col("time").dt.to_string("%F %T"),
        "text",
        damage,
    )
    written = posts.select("subject", writing=writing).reverse().group_by("subject")
    (folder / "data").mkdir()
    for subject, body in written.agg(pl.col("writing").str.join("")).iter_rows():
        content = f"<INDIVIDUAL>\n<ID>{subject}</ID>\n{body}</INDIVIDUAL>"
        (folder / "data" / f"{subject}.xml").write_text(content)
    gold = folder / "risk_golden_truth.txt"
    labels_of(posts).write_csv(gold, separator=" ", include_header=False)


def mentalriskes(folder: Path, size: int) -> None:
    posts = invented(size, words=CHAT, each=40).with_row_index("id_message")
    (folder / "subjects").mkdir()
    for (subject,), own in posts.group_by("subject"):
        date = pl.col("time").dt.to_string("%F %T")
        messages = own.select("id_message", message="text", date=date).to_dicts()
        (folder / "subjects" / f"{subject}.json").write_text(json.dumps(messages, indent=4))
    labels_of(posts).rename({"subject": "Subject"}).write_csv(folder / "gold_label.txt")
