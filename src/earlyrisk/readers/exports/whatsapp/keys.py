"""Give messages keys. WhatsApp exports no id, of a message or of a chat."""

import polars as pl

from earlyrisk.readers.repeats import times_before


def keyed(exports: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """Add `key`: the chat, the minute, the words, and how often the minute had those before.

    Android gives no seconds, and each phone has its own names for people, so neither is used.
    """
    words = pl.col("text").str.replace_all(r"\s{2,}|[^\S ]", " ").hash()  # a lone space stays
    said = pl.format("{} {}", pl.col("time").dt.epoch("s") // 60, words)
    key = pl.format("{} {}", "key", times_before("key"))
    exports = [one.with_columns(key=said).with_columns(key=key) for one in exports]
    return [
        one.with_columns(key=f"{chat} " + pl.col("key"))
        for one, chat in zip(exports, _chats(exports), strict=True)
    ]


def _chats(exports: list[pl.DataFrame]) -> list[int]:
    """Return a number for each export's chat, so that words sent to two chats count twice.

    Two exports are of one chat if they share the words of two people, or of one while all the
    senders of one export are in the other.
    """
    chats = list(range(len(exports)))
    if len(exports) < 2:
        return chats
    senders = [set(one["author"].unique()) for one in exports]
    rows = pl.concat(
        one.select("key", "author", export=pl.lit(number)) for number, one in enumerate(exports)
    ).filter(pl.col("key").is_duplicated())
    pairs = (
        rows.join(rows, "key")
        .filter(pl.col("export") < pl.col("export_right"))
        .group_by("export", "export_right")
        .agg(pl.col("author").n_unique())
    )
    for one, other, people in pairs.iter_rows():
        if people > 1 or senders[one] <= senders[other] or senders[other] <= senders[one]:
            kept, merged = sorted([chats[one], chats[other]])
            chats = [kept if chat == merged else chat for chat in chats]
    return chats
