"""The start of a text file, to tell its format by."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE


def first_lines(head: bytes) -> list[str]:
    """Return the lines that are not blank. Only their ASCII can be relied on."""
    encoding = "utf-16" if head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig"
    lines = head.decode(encoding, "ignore").replace("\r", "\n").split("\n")
    return list(filter(str.strip, lines))
