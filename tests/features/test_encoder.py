import json
import os
import shutil
import sys

import numpy as np
import pytest
from helpers import NO_NETWORK, run_python

from earlyrisk import Encoder, InputError
from earlyrisk.features.encoder import convert
from earlyrisk.features.encoder.default import BASE_ENCODER
from earlyrisk.features.encoder.int8 import Int8Backend
from earlyrisk.features.encoder.model_files import locate
from earlyrisk.features.encoder.torch_backend import TorchBackend

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = [
    "no puedo dormir",
    "我睡不着",
    "I can't sleep, and the night is very long.",
    "😭",
    "Ich kann seit Wochen nicht mehr schlafen.",
    "ok",
    "",
]


def cosines(left, right):
    return (left * right).sum(1) / np.linalg.norm(left, axis=1) / np.linalg.norm(right, axis=1)


def assert_like_the_original(encoder, error=1e-5):
    from sentence_transformers import SentenceTransformer

    expected = SentenceTransformer(str(encoder._folder)).encode(TEXTS)
    embeddings = encoder.encode(TEXTS)
    assert embeddings.dtype == np.float32
    assert cosines(embeddings, expected).min() > 1 - error
    lengths = [np.linalg.norm(rows, axis=1) for rows in (embeddings, expected)]
    np.testing.assert_allclose(*lengths, rtol=5 * error)


@pytest.fixture
def unrounded(tmp_path, monkeypatch):
    """Convert afresh and keep float32, so that a fault cannot hide in int8's rounding."""
    monkeypatch.setattr(convert, "cached_assets_path", lambda *_, **__: tmp_path)
    monkeypatch.setattr(
        convert, "round_to_int8", lambda rows: (rows, np.ones(len(rows), np.float32))
    )


@pytest.fixture
def small_copy(tmp_path, unrounded):
    return shutil.copytree(locate(SMALL), tmp_path / "model")


@pytest.mark.slow
def test_the_base_in_int8_is_close_to_the_original():
    assert_like_the_original(Encoder(BASE_ENCODER), error=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [BASE_ENCODER, SMALL, "sentence-transformers/all-distilroberta-v1"]
)
def test_the_bert_family_matches_sentence_transformers(name, unrounded):
    encoder = Encoder(name)
    assert_like_the_original(encoder)
    assert isinstance(encoder._backend, Int8Backend)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pooling", "backend"),
    [
        ({"pooling_mode": "cls"}, Int8Backend),
        ({"pooling_mode_max_tokens": True, "pooling_mode_mean_tokens": False}, Int8Backend),
        ({"pooling_mode": "mean_sqrt_len_tokens"}, Int8Backend),
        ({"pooling_mode": ["mean", "max"]}, TorchBackend),
    ],
)
def test_a_models_own_pooling_is_honoured(small_copy, pooling, backend):
    config = json.dumps({"word_embedding_dimension": 384} | pooling)
    (small_copy / "1_Pooling" / "config.json").write_text(config)
    modules = json.loads((small_copy / "modules.json").read_text())
    (small_copy / "modules.json").write_text(json.dumps(modules[:2]))
    encoder = Encoder(small_copy)
    assert_like_the_original(encoder)
    assert isinstance(encoder._backend, backend)


@pytest.mark.slow
@pytest.mark.parametrize("pooling", ["mean", "weightedmean"])
def test_no_text_is_lost_past_the_models_limit(small_copy, pooling):
    (small_copy / "sentence_bert_config.json").write_text('{"max_seq_length": 16}')
    config = {"word_embedding_dimension": 384, "pooling_mode": pooling}
    (small_copy / "1_Pooling" / "config.json").write_text(json.dumps(config))
    encoder, text = Encoder(small_copy), "The sun is out. " * 12 + "My dog has run away from home."
    pieces, tokens, _ = encoder._pieces_that_fit([text])
    assert sorted(" ".join(pieces).split()) == sorted(text.split())
    assert tokens == encoder._backend.tokenize(pieces)
    assert max(map(len, tokens)) <= 16
    whole, start, dog = encoder.encode([text, text[:-30], "a lost dog"])[:, None]
    assert cosines(whole, dog) > cosines(start, dog) + 0.05


@pytest.mark.slow
def test_a_text_is_the_same_alone_as_in_a_batch(cohort):
    encoder, texts = Encoder(), cohort.posts["text"].to_list()[:80] + TEXTS
    alone = np.vstack([encoder.encode([text]) for text in texts])
    np.testing.assert_array_equal(encoder.encode(texts + texts[:3]), np.vstack([alone, alone[:3]]))
    assert encoder.encode([]).shape == (0, 384)


@pytest.mark.slow
def test_the_cache_serves_a_later_run_and_holds_no_text(tmp_path):
    first = Encoder(SMALL, cache=tmp_path / "cache").encode(TEXTS)
    later = Encoder(SMALL, cache=tmp_path / "cache")
    np.testing.assert_array_equal(later.encode(TEXTS), first)
    assert "_backend" not in vars(later)
    (file,) = (tmp_path / "cache").iterdir()
    assert b"dormir" not in file.read_bytes()
    assert os.name != "posix" or not file.stat().st_mode & 0o077
    assert not np.allclose(Encoder(cache=tmp_path / "cache").encode(TEXTS), first)

    file.write_bytes(b"damaged" * 100)
    with pytest.raises(InputError, match="Delete this file"):
        Encoder(SMALL, cache=tmp_path / "cache").encode(TEXTS)


def test_a_model_is_converted_and_run_without_torch_or_network(small_copy, tmp_path):
    code = "sys.modules['torch'] = None; import earlyrisk as er\n"
    code += "print(er.Encoder(sys.argv[1]).encode(['hi']).shape)"
    environment = os.environ | {"HF_ASSETS_CACHE": str(tmp_path / "fresh")}
    assert run_python(NO_NETWORK + code, small_copy, env=environment).strip() == "(1, 384)"


def test_a_model_runs_where_its_conversion_cannot_be_kept(tmp_path, monkeypatch):
    expected = Encoder(SMALL).encode(TEXTS)
    (tmp_path / "file").touch()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", tmp_path / "file")
    np.testing.assert_array_equal(Encoder(SMALL).encode(TEXTS), expected)
    assert [file.name for file in tmp_path.iterdir()] == ["file"]


def test_torch_keeps_its_threads():
    import torch

    torch.set_num_threads(2)
    Encoder(SMALL).encode(["hi"])
    assert torch.get_num_threads() == 2


@pytest.mark.parametrize("chosen", [{}, {"CT2_FORCE_CPU_ISA": "GENERIC"}])
def test_the_choice_of_kernels_stays_the_users_and_reaches_no_other_job(chosen):
    code = "import os, earlyrisk as er; er.Encoder(sys.argv[1]).encode(['hi'])\n"
    code += "print(os.environ.get('CT2_FORCE_CPU_ISA', ''))"
    after = run_python("import sys\n" + code, SMALL, env=os.environ | chosen)
    assert after.split() == list(chosen.values())


@pytest.mark.slow
def test_a_missing_extra_gives_the_command(small_copy, monkeypatch):
    (small_copy / "modules.json").unlink()
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(InputError, match=r'pip install "\.\[torch\]"'):
        Encoder(small_copy).encode(["hi"])


@pytest.mark.parametrize(
    "name", ["config.json", "modules.json", "tokenizer.json", "model.safetensors"]
)
def test_a_damaged_encoder_is_a_clear_error(small_copy, name):
    (small_copy / name).write_bytes((small_copy / name).read_bytes()[:100])
    with pytest.raises(InputError, match="cannot be loaded"):
        Encoder(small_copy).encode(["hi"])


def test_a_folder_without_a_model(tmp_path):
    with pytest.raises(InputError, match="no model weights"):
        Encoder(tmp_path).encode(["hi"])


def test_the_fingerprint_follows_the_content_of_the_weights(small_copy):
    weights, first = small_copy / "model.safetensors", Encoder(small_copy).fingerprint
    assert first == Encoder(SMALL).fingerprint

    before = weights.stat()
    with weights.open("r+b") as file:
        file.seek(-4, os.SEEK_END)
        file.write(b"1234")
    os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert Encoder(small_copy).fingerprint != first
