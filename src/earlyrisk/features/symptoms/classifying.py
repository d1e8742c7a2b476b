"""The sentence model's reading of single sentences, as a table."""

from collections.abc import Iterable

import polars as pl

from earlyrisk._utils.arrays import row_lengths
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.symptoms.measures import require_readable
from earlyrisk.features.symptoms.sentence_model import read_signs
from earlyrisk.features.symptoms.topics import TOPICS


def classify_sentences(
    sentences: Iterable[str], *, encoder: Encoder | PathLike | None = None
) -> pl.DataFrame:
    """Say which topics each sentence shows, how distressed it is, and whether it is urgent.

    Each text is read as one sentence, without its context. For whole posts, use `symptoms`.

    Parameters
    ----------
    sentences : iterable of str
        The sentences. For a single one, pass ``[sentence]``.
    encoder : Encoder, str or path, optional
        The default text encoder, as with a cache or in a models folder, or its base.

    Returns
    -------
    polars.DataFrame
        A row for each sentence: its `text`; `urgent`, which is 0 or 1; `distress`, from -1 for
        well-being to 1; and for each topic, the probability that it is the writer's own and
        present.

    Examples
    --------
    >>> import earlyrisk as er
    >>> found = er.classify_sentences(["I can't sleep at night.", "I finished the report."])
    >>> (found["sleep"] > 0.5).to_list()
    [True, False]
    """
    texts = list(sentences)
    if isinstance(sentences, str) or not all(isinstance(text, str) for text in texts):
        raise InputError("Give a list of strings, with none missing. For one, pass [sentence].")
    encoder = encoder if isinstance(encoder, Encoder) else Encoder(encoder)
    require_readable(encoder)
    embeddings = encoder.encode(texts)
    signs = read_signs(embeddings / row_lengths(embeddings))
    return pl.DataFrame(
        {
            "text": pl.Series(texts, dtype=pl.String),
            "urgent": signs.urgent.astype("int8"),
            "distress": signs.distress,
            **dict(zip(TOPICS, signs.topics.T, strict=True)),
        }
    )
