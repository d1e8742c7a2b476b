"""Tiny encoders of many kinds, as sentence-transformers saves them."""

import json
import shutil
from fnmatch import fnmatch
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from typer.testing import CliRunner

import earlyrisk as er
from earlyrisk.cli.main import app
from earlyrisk.features.encoder import convert, devices, model_files
from earlyrisk.features.encoder.int8 import Int8Backend
from earlyrisk.features.encoder.model_files import model_fingerprint
from earlyrisk.features.encoder.torch_backend import TorchBackend

pytestmark = pytest.mark.slow

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
WORDS += ["query", ":", "i", "can", "not", "sleep", "the", "night", "is", "long"]
TEXTS = ["I can not sleep", "the night is long", "sleep", ""]
SETTINGS = "config_sentence_transformers.json"
DEFAULT_PROMPT = {"prompts": {"query": "query: "}, "default_prompt_name": "query"}


@pytest.fixture(autouse=True)
def conversions(tmp_path, monkeypatch):
    monkeypatch.setattr(convert, "cached_assets_path", lambda *_, **__: tmp_path)


@pytest.fixture
def tiny(tmp_path):
    """The folder of a BERT with random weights."""
    import torch
    from sentence_transformers import SentenceTransformer
    from transformers import BertConfig, BertModel, BertTokenizerFast

    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(WORDS),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=24,
    )
    BertModel(config).save_pretrained(tmp_path / "bert")
    (tmp_path / "bert" / "vocab.txt").write_text("\n".join(WORDS))
    BertTokenizerFast.from_pretrained(tmp_path / "bert").save_pretrained(tmp_path / "bert")
    SentenceTransformer(str(tmp_path / "bert")).save(
        str(tmp_path / "tiny"), create_model_card=False
    )
    return tmp_path / "tiny"


def original(folder):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(str(folder))


def change(path, **settings):
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def in_bfloat16(folder):
    original(folder).bfloat16().save(str(folder), create_model_card=False)
    change(folder / "config.json", dtype="bfloat16")


def with_tensorflow_names(folder):
    weights = load_file(folder / "model.safetensors")
    renamed = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): array.copy()
        for name, array in weights.items()
    }
    save_file(renamed, folder / "model.safetensors", {"format": "pt"})


def without_epsilon(folder):
    config = json.loads((folder / "config.json").read_text())
    del config["layer_norm_eps"]
    (folder / "config.json").write_text(json.dumps(config))


def with_a_default_prompt(folder):
    change(folder / SETTINGS, **DEFAULT_PROMPT)


def truncated(folder):
    change(folder / SETTINGS, truncate_dim=8)


def with_a_dense_layer(folder):
    from sentence_transformers.sentence_transformer.modules import Dense

    original(folder).append(Dense(32, 16)).save(str(folder), create_model_card=False)


def with_the_prompt_not_pooled(folder):
    with_a_default_prompt(folder)
    change(folder / "1_Pooling" / "config.json", include_prompt=False)


def static(folder):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.post_processor = None
    tokenizer.no_truncation()
    shutil.rmtree(folder)
    model = SentenceTransformer(modules=[StaticEmbedding(tokenizer, embedding_dim=16)])
    model.save(str(folder), create_model_card=False)


@pytest.mark.parametrize("prompt", ["", "the query: "])
@pytest.mark.parametrize(
    ("vary", "backend"),
    [
        (in_bfloat16, Int8Backend),
        (with_tensorflow_names, Int8Backend),
        (without_epsilon, Int8Backend),
        (with_a_default_prompt, Int8Backend),
        (truncated, Int8Backend),
        (with_a_dense_layer, TorchBackend),
        (with_the_prompt_not_pooled, TorchBackend),
        (static, TorchBackend),
    ],
)
def test_each_kind_matches_sentence_transformers(tiny, vary, backend, prompt, caplog):
    vary(tiny)
    encoder = er.Encoder(tiny, prompt=prompt)
    expected = original(tiny).encode(TEXTS, prompt=prompt or None)
    np.testing.assert_allclose(encoder.encode(TEXTS), expected, atol=0.04)
    assert isinstance(encoder._backend, backend)
    assert caplog.text.count("slower path") == (backend is TorchBackend)


def test_every_piece_of_a_long_text_gets_the_prompt(tiny):
    encoder = er.Encoder(tiny, prompt="query: ")
    _, tokens, _ = encoder._pieces_that_fit(["the night is long " * 20])
    assert len(tokens) > 3
    assert {tuple(ids[1:3]) for ids in tokens} == {(WORDS.index("query"), WORDS.index(":"))}
    with pytest.raises(er.InputError, match="shorter"):
        er.Encoder(tiny, prompt="query " * 30).encode(TEXTS)


def test_a_cache_keeps_prompts_apart(tiny, tmp_path):
    plain = er.Encoder(tiny, cache=tmp_path / "cache").encode(TEXTS)
    prompted = er.Encoder(tiny, prompt="query: ", cache=tmp_path / "cache").encode(TEXTS)
    assert not np.allclose(plain, prompted)


def test_a_detector_keeps_the_prompt_of_the_command_line(tiny, cohort, tmp_path):
    labels = [cohort.labels[subject] for subject in cohort.posts["subject"]]
    cohort.posts.with_columns(label=np.array(labels)).write_csv(tmp_path / "posts.csv")
    line = ["train", tmp_path / "posts.csv", "--model", "mean-embedding", "--encoder", tiny]
    line += ["--prompt", "query: ", "--out", tmp_path / "detector"]
    assert CliRunner().invoke(app, list(map(str, line))).exit_code == 0
    expected = er.Encoder(tiny, prompt="query: ").encode(TEXTS)
    loaded = er.Detector.load(tmp_path / "detector", encoder=tiny.rename(tmp_path / "moved"))
    np.testing.assert_array_equal(loaded.encoder.encode(TEXTS), expected)
    assert "query:" in (tmp_path / "detector" / "README.md").read_text()


@pytest.mark.parametrize("vary", [in_bfloat16, with_a_default_prompt, truncated])
def test_an_earlier_detector_keeps_its_embeddings(tiny, vary):
    full_width = er.Encoder(tiny).encode(TEXTS)
    vary(tiny)
    earlier = full_width if vary is truncated else original(tiny).encode(TEXTS)
    today = er.Encoder(tiny)
    assert today.fingerprint != model_fingerprint(tiny)
    for fingerprint, expected in [
        (model_fingerprint(tiny), earlier),
        (today.fingerprint, today.encode(TEXTS)),
    ]:
        found = er.Encoder.recorded(str(tiny), fingerprint, None, given=None, cache=None)
        assert found.fingerprint == fingerprint
        np.testing.assert_array_equal(found.encode(TEXTS), expected)


def test_a_dense_layers_weights_are_downloaded_in_the_form_that_it_has(tiny, tmp_path, monkeypatch):
    def download(_name, allow_patterns, ignore_patterns, **_):
        for file in filter(lambda path: path.is_file(), tiny.rglob("*")):
            name = file.relative_to(tiny).as_posix()
            is_allowed = any(fnmatch(name, pattern) for pattern in allow_patterns)
            if is_allowed and not any(fnmatch(name, pattern) for pattern in ignore_patterns):
                (snapshot / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, snapshot / name)
        return str(snapshot)

    with_a_dense_layer(tiny)
    expected, snapshot = original(tiny).encode(TEXTS), tmp_path / "snapshot"
    original(tiny)[2].save(str(tiny / "2_Dense"), safe_serialization=False)
    (tiny / "2_Dense" / "model.safetensors").unlink()
    (tiny / "pytorch_model.bin").write_text("a second copy of the transformer's weights")
    monkeypatch.setattr(model_files, "snapshot_download", download)
    np.testing.assert_allclose(er.Encoder("some/model").encode(TEXTS), expected, atol=1e-6)
    assert not (snapshot / "pytorch_model.bin").exists()


def test_a_gpu_that_cannot_be_used_is_explained(tiny, monkeypatch, caplog):
    expected, loaded = er.Encoder(tiny).encode(TEXTS), []
    libraries = [
        SimpleNamespace(name=name, locate=lambda name=name: f"nvidia/{name}")
        for name in ("libcublas.so.12", "libcublasLt.so.12", "libnvblas.so.12")
    ]
    started = devices._started

    def without_a_gpu(folder, **options):
        if options.get("device") == "cuda":
            raise RuntimeError("Library libcublas.so.12 is not found or cannot be loaded")
        return started(folder, **options)

    monkeypatch.setattr("ctranslate2.get_cuda_device_count", lambda: 1)
    monkeypatch.setattr(devices, "_started", without_a_gpu)
    monkeypatch.setattr(devices, "files", lambda _: libraries)
    monkeypatch.setattr(devices, "ctypes", SimpleNamespace(CDLL=loaded.append))
    np.testing.assert_array_equal(er.Encoder(tiny).encode(TEXTS), expected)
    assert loaded == ["nvidia/libcublasLt.so.12", "nvidia/libcublas.so.12"]
    assert 'pip install ".[gpu]"' in caplog.text
