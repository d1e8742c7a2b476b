import emoji
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earlyrisk import Encoder
from earlyrisk.features.messages import Messages, emoji_to_words

LANGUAGES = st.sampled_from(["en", "es", "zh"])


def posts(*texts):
    return pl.DataFrame({"text": texts})


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "so tired😢😢 :(", "so tired crying face crying face :("),
        ("es", "hola ❤️ mi_amor", "hola corazón rojo mi_amor"),
        ("zh", "好累😢", "好累 哭"),
        ("en", "👍🏿 🏌🏽‍♂️ 1️⃣", "thumbs up man golfing keycap 1"),
        ("en", "🏽", ""),
    ],
)
def test_emoji_become_words(language, text, expected):
    assert emoji_to_words([text], language) == [expected]


@given(st.text("añ我 \n\t:)_#1\u200d\ufe0f"), LANGUAGES)
def test_a_text_without_emoji_is_unchanged(text, language):
    assert emoji_to_words([text], language) == [text]


@pytest.mark.parametrize(("language", "tone"), [("en", "skin"), ("es", "de piel"), ("zh", "肤色")])
def test_no_emoji_or_skin_tone_is_left(language, tone):
    words = " ".join(emoji_to_words(emoji.EMOJI_DATA, language))
    assert emoji.emoji_count(words) == 0
    assert tone not in words


def test_a_row_is_the_embedding_and_then_the_cosines(encoder):
    anchors = ("Me siento deprimido", "Me siento mejor")
    rows = Messages("es", anchors)(posts(anchors[0], " \n", "Mal.  Muy mal.", "😢", ""), encoder)
    embeddings = encoder.encode([anchors[0], "Mal.  Muy mal.", "cara llorando", anchors[1]])
    unit = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
    np.testing.assert_array_equal(rows[[0, 2, 3], :-2], embeddings[:3])
    np.testing.assert_allclose(rows[[0, 2, 3], -2:], unit[:3] @ unit[[0, 3]].T, atol=1e-6)
    assert not rows[[1, 4]].any()


def test_an_encoder_embeds_the_anchors_once(cache):
    seen = []

    class Watched(Encoder):
        def encode(self, texts):
            seen.extend(texts := list(texts))
            return super().encode(texts)

    encoder = Watched(cache=cache)
    for text in ("one", "", "two"):
        assert Messages("en", ("low", "high"))(posts(text), encoder).shape == (1, 386)
    assert seen == ["low", "high", "one", "two"]
