import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import save_file

import earlyrisk as er
from earlyrisk.features.encoder import convert, default
from earlyrisk.features.encoder.default import BASE_ENCODER, BASE_FINGERPRINT, DEFAULT_ENCODER

OURS = [
    "I have not slept well for weeks.",
    "idk lol 😭😭 https://t.co/xK9zQpL2aB @jurgen_zwart #nachtschicht",
    "no puedo dormir desde hace semanas",
    "jajaja q tal",
    "我已经好几个星期睡不着了",
    "12:30 !!! 😭",
    "",
]
OTHERS = [
    "Ich kann seit Wochen nicht mehr schlafen.",
    "não consigo dormir há semanas https://www.example.com/the/best/news/of/the/day",
    "Je n'arrive plus à dormir.",
    "何週間も眠れていません。",
    "Я не могу спать",
]


@pytest.fixture(scope="module")
def own():
    return er.Encoder()


@pytest.fixture(scope="module")
def base():
    return er.Encoder(BASE_ENCODER)


def test_only_other_languages_go_to_the_base(own, base):
    is_same = (own.encode(OURS + OTHERS) == base.encode(OURS + OTHERS)).all(axis=1)
    assert is_same.tolist() == [False] * len(OURS) + [True] * len(OTHERS)


def test_our_layers_are_in_the_space_of_the_base(own, base):
    texts = ["I can't sleep at night.", "Mi perro come mucho.", "明天会下雨。"]
    ours, theirs = (encoder.encode(texts) for encoder in (own, base))
    lengths = np.outer(np.linalg.norm(ours, axis=1), np.linalg.norm(theirs, axis=1))
    cosines = ours @ theirs.T / lengths
    assert cosines.diagonal().min() > 0.7
    assert cosines[~np.eye(3, dtype=bool)].max() < 0.5


def test_the_base_is_loaded_only_for_another_language():
    encoder = er.Encoder()
    encoder.encode(OURS)
    assert "_base_network" not in vars(encoder._backend)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([*OURS, *OTHERS, " ".join(OURS + OTHERS * 9)]) | st.text(), min_size=1)
)
def test_an_embedding_does_not_depend_on_its_batch(own, texts):
    alone = np.vstack([own.encode([text]) for text in texts])
    np.testing.assert_array_equal(own.encode(texts), alone)


def test_the_names(own, base):
    assert (own.name, own.fingerprint) == (DEFAULT_ENCODER, er.Encoder(DEFAULT_ENCODER).fingerprint)
    assert base.fingerprint == BASE_FINGERPRINT != own.fingerprint


@pytest.mark.parametrize("options", [{"prompt": "query: "}, {"revision": "main"}])
def test_what_is_meant_for_another_encoder_is_refused(options):
    with pytest.raises(er.InputError, match="takes no prompt or revision"):
        er.Encoder(**options)


@pytest.mark.parametrize("file", ["LAYERS", "LANGUAGES"])
def test_the_fingerprint_follows_the_shipped_files(file, tmp_path, monkeypatch):
    before = default.default_fingerprint()
    save_file({"other": np.zeros(1)}, tmp_path / "other")
    monkeypatch.setattr(default, file, tmp_path / "other")
    assert default.default_fingerprint.__wrapped__() != before


def test_the_shipped_files_are_small():
    assert default.LAYERS.stat().st_size + default.LANGUAGES.stat().st_size < 10_000_000


def test_a_detector_of_other_layers_is_refused(own, cohort, tmp_path):
    few = er.Cohort(cohort.posts.group_by("subject", maintain_order=True).head(2), cohort.labels)
    er.Detector("mean-embedding", encoder=own).fit(few).save(tmp_path / "detector")
    assert er.Detector.load(tmp_path / "detector", encoder=BASE_ENCODER).encoder.name == own.name

    path = tmp_path / "detector" / "detector.json"
    description = json.loads(path.read_text())
    description["encoder"]["fingerprint"] = "0" * 64
    path.write_text(json.dumps(description))
    with pytest.raises(er.InputError, match=r"other layers.*Install the version"):
        er.Detector.load(path.parent)


@pytest.mark.slow
def test_a_changed_base_is_never_converted(own, tmp_path, monkeypatch):
    copy = tmp_path / "hub" / Path(*own._folder.parts[-3:])
    shutil.copytree(own._folder, copy)
    with (copy / "model.safetensors").open("r+b") as file:
        file.seek(1_000_000)
        file.write(b"1234")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(convert, "cached_assets_path", lambda *_, **__: tmp_path)
    with pytest.raises(er.InputError, match="is damaged"):
        er.Encoder().encode(["hi"])
    shutil.rmtree(copy)
