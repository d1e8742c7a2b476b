from io import BytesIO

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import draw
from PIL import Image

from earlyrisk.data.read_report import ReadReport
from earlyrisk.data.redaction.redact import redact
from earlyrisk.features.sentences import split_sentences
from earlyrisk.report.parts import masked_sentences, thumbnail

PIECES = [
    *(
        "Hello.",
        "So",
        "好。",
        "\n",
        " ",
        "@ana_1",
        "612 345 678",
        "[link]",
        "maria.Lopez@example.org",
    ),
    *("[see. This](https://example.org/a)", "https://example.org/" + "ab/" * 200, "Ana B. Ruiz"),
]


@settings(max_examples=25)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map(" ".join), min_size=1))
def test_sentences_hold_what_masking_leaves_of_the_whole_post(texts):
    texts, names = pl.Series(texts), ["Ana B. Ruiz"]
    found = masked_sentences(texts, read_report=ReadReport(names=frozenset(names)))
    for text, masked, sentences in zip(texts, redact(texts, names), found, strict=True):
        assert len(sentences) == len(split_sentences(text))
        assert "".join("".join(sentences).replace("…", "").split()) == "".join(masked.split())


def test_an_address_across_the_end_of_a_sentence_is_masked_whole():
    texts = pl.Series(["Hi. Write to maria.Lopez@example.org today. I feel low."])
    assert masked_sentences(texts) == [["Hi.", "Write to [email]", "today.", "I feel low."]]


@pytest.mark.parametrize("kind", ["jpg", "png"])
def test_a_thumbnail_is_small_upright_and_without_metadata(tmp_path, kind):
    exif, path = Image.Exif(), tmp_path / f"picture.{kind}"
    exif.update({0x0112: 6, 0x013B: "secret"})  # turned on its side; the artist
    draw(0, size=(800, 400)).save(path, exif=exif, comment="secret", xmp=b"secret")
    small = thumbnail(str(path))
    assert b"secret" in path.read_bytes() and b"secret" not in small
    assert Image.open(BytesIO(small)).size == (100, 200)
