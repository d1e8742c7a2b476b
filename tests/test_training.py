"""The corpus, and the code that trains the shipped weights."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from safetensors.numpy import load_file

import earlyrisk as er
from earlyrisk.features.encoder.default import BASE_ENCODER, LAYERS
from earlyrisk.features.symptoms.sentence_model import read_signs
from earlyrisk.features.symptoms.topics import TOPICS

ROOT = Path(__file__).parents[1]


def table(path):
    return pl.read_csv(ROOT / path, separator="\t", quote_char=None)


@pytest.mark.parametrize("language", ["en", "es", "zh"])
def test_the_corpus_covers_every_topic_and_holds_no_test_sentence(language):
    corpus = table(f"training/corpus/{language}.tsv")
    assert {topic for row in corpus["topics"].drop_nulls() for topic in row.split()} == set(TOPICS)
    assert corpus["distress"].is_between(0, 5).all()
    trained, tested = (
        {re.sub(r"\W", "", text.lower()) for text in rows["text"]}
        for rows in (corpus, table(f"benchmarks/sentences/{language}.tsv"))
    )
    assert not trained & tested


@pytest.mark.slow
def test_the_base_in_torch_gives_the_encoders_embeddings():
    from training.network import Bert, ids_of, tokenise

    text = "No puedo dormir por la noche."
    ours = Bert(range(12))(ids_of(tokenise([text]), [0])).mean(dim=1).detach().cpu().numpy()[0]
    theirs = er.Encoder(BASE_ENCODER).encode([text])[0]
    assert ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs) > 0.995


@pytest.mark.slow
def test_training_resumes_and_writes_what_the_package_reads(tmp_path, monkeypatch):
    import torch

    from training import __main__ as command
    from training import exporting, labelled, public_text

    few = [row for row in labelled.written() if len(row.text) == 12][::12]
    few += {row.language: row for row in labelled.written() if not any(row.targets)}.values()
    monkeypatch.setattr(labelled, "written", lambda: few)
    sentences = {name: [f"We saw {n} birds." for n in range(20)] for name in public_text.SOURCES}
    student = command.train(sentences, 4, tmp_path)
    saved = {file: file.stat().st_mtime_ns for file in tmp_path.iterdir()}
    resumed = command.train(sentences, 4, tmp_path)
    assert saved == {file: file.stat().st_mtime_ns for file in tmp_path.iterdir()}
    torch.testing.assert_close(resumed.state_dict(), student.state_dict())

    exporting.write_layers(student.encoder, tmp_path / "layers")
    written, shipped = (
        {name: (array.shape, array.dtype) for name, array in load_file(path).items()}
        for path in (tmp_path / "layers", LAYERS)
    )
    assert written == shipped
    embeddings = torch.nn.functional.normalize(torch.randn(5, 384))
    signs = read_signs(embeddings.numpy(), exporting.head_arrays(student.head))
    expected = student.head.cpu()(embeddings)[:, -1].detach()
    np.testing.assert_allclose(signs.urgency, expected, atol=1e-4)
