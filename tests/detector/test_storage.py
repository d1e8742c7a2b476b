import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import earlyrisk as er
from earlyrisk.detector import storage
from earlyrisk.detector.detector import content_hash
from earlyrisk.models import Tfidf

STORED = Path(__file__).parents[1] / "stored" / "detector-format-1"
STORED_2 = STORED.with_name("detector-format-2")


@pytest.fixture(scope="module")
def detector(cohort, encoder):
    return er.Detector(encoder=encoder).fit(cohort)


@pytest.fixture
def folder(detector, tmp_path):
    detector.save(tmp_path / "detector")
    return tmp_path / "detector"


@pytest.mark.parametrize("model", ["evidence", "tfidf", "mean-embedding"])
def test_a_detector_of_format_1_still_gives_its_scores(model):
    """These files stand for what users have stored. Never write them again."""
    run = er.Detector.load(STORED / model).predict(er.read(STORED / "posts.csv"))
    expected = er.read_run(STORED / f"run-{model}.csv")
    # int8 arithmetic differs a little from one kind of processor to another.
    np.testing.assert_allclose(run.score, expected.score, atol=1e-6 if model == "tfidf" else 0.03)
    assert np.abs(run.score - expected.score).mean() < 0.01


@pytest.mark.slow
@pytest.mark.parametrize(
    "folder",
    sorted(file.parent for file in STORED_2.glob("*/detector.json")),
    ids=lambda folder: folder.name,
)
def test_a_detector_of_format_2_still_gives_its_run(folder):
    detector = er.Detector.load(folder)
    run = detector.predict(
        er.read(STORED_2 / "posts.csv" if "sources" in folder.name else STORED / "posts.csv")
    )
    expected = er.read_run(STORED_2 / f"run-{folder.name}.csv")
    is_rounded = detector.fitted.needs.uses_encoder or "images" in detector.sources
    tolerance = 0.03 if is_rounded else 1e-4
    np.testing.assert_allclose(run.score, expected.score, atol=tolerance)
    assert (run.classes, run.k.tolist()) == (expected.classes, expected.k.tolist())
    if run.classes:
        np.testing.assert_allclose(run.probabilities, expected.probabilities, atol=tolerance)
    if not is_rounded:
        assert run.alert.tolist() == expected.alert.tolist()


def test_a_detector_of_format_3_still_gives_its_run_and_knows_its_subjects():
    stored = STORED.with_name("detector-format-3")
    detector = er.Detector.load(stored / "tfidf")
    run, expected = detector.predict(er.read(stored / "posts.csv")), er.read_run(stored / "run.csv")
    np.testing.assert_allclose(run.score, expected.score, atol=1e-6)
    assert run.trained_on[run.timelines.last].tolist() == [True, True, False, False]
    assert detector.task.name == "mentalriskes-2023-2a"


def test_a_symptoms_detector_of_format_3_still_gives_its_run():
    stored = STORED.with_name("detector-format-3")
    run = er.Detector.load(stored / "symptoms").predict(er.read(stored / "posts.csv"))
    expected = er.read_run(stored / "run-symptoms.csv")
    np.testing.assert_allclose(run.score, expected.score, atol=0.02)
    assert np.abs(run.score - expected.score).mean() < 0.005


def test_a_detector_of_format_4_still_keeps_to_its_window():
    stored = STORED.with_name("detector-format-4")
    detector = er.Detector.load(stored / "tfidf")
    run, expected = detector.predict(er.read(stored / "posts.csv")), er.read_run(stored / "run.csv")
    np.testing.assert_allclose(run.score, expected.score, atol=1e-6)
    assert (detector.window.days, run.alert.tolist()) == (14, expected.alert.tolist())


def test_a_saved_built_in_detector_of_format_4_still_gives_its_run():
    stored = STORED.with_name("detector-format-4")
    run = er.Detector.load(stored / "suicide").predict(er.read(stored / "posts.csv"))
    expected = er.read_run(stored / "run-suicide.csv")
    # Processors round the encoder's int8 differently.
    np.testing.assert_allclose(run.score, expected.score, rtol=0.15)


def test_an_older_detector_still_reads_likes_and_is_known_to_its_database():
    detector = er.Detector.load(STORED_2 / "evidence-sources")
    assert detector.model.reactions
    assert content_hash(detector).startswith("351998ed89b67935")  # as release 0.4.0 gave it


def test_it_holds_no_text_or_ids_and_is_its_owners_alone(folder):
    files = sorted(folder.iterdir())
    assert [file.name for file in files] == ["README.md", "detector.json", "weights.safetensors"]
    content = b"".join(file.read_bytes() for file in files)
    assert not any(word in content for word in (b"worthless", b"tomatoes", b"invented-"))
    assert b"never a diagnosis" in content
    if os.name == "posix":
        assert not any(path.stat().st_mode & 0o077 for path in [folder, *files])


def test_a_failed_save_leaves_the_earlier_detector(detector, folder, monkeypatch):
    def full_disk(*_, **__):
        raise OSError("no space")

    monkeypatch.setattr(storage, "render", full_disk)
    with pytest.raises(OSError, match="no space"):
        detector.save(folder)
    assert list(folder.parent.iterdir()) == [folder]
    assert er.Detector.load(folder).rule == detector.rule


def test_only_a_detector_is_ever_replaced(detector, folder):
    detector.save(folder)
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(er.InputError, match="holds other files"):
        detector.save(folder)
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["detector.json", "weights.safetensors"])
@pytest.mark.parametrize("damage", [lambda data: data[:-40], lambda _: b"", lambda _: b"[]"])
def test_a_damaged_file_is_named(folder, name, damage):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(er.InputError, match=f"{name}: the detector is damaged"):
        er.Detector.load(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": storage.FORMAT_VERSION + 1}, "newer earlyrisk"),
        ({"model": {"name": "later", "settings": {}}}, "no model 'later'"),
        ({"encoder": None}, "damaged"),
    ],
)
def test_a_description_that_cannot_be_honoured(folder, change, message):
    path = folder / "detector.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(er.InputError, match=message):
        er.Detector.load(folder)


@pytest.mark.slow
def test_a_copy_of_the_encoder_is_taken_and_another_is_refused(folder, encoder, tmp_path):
    copy = shutil.copytree(encoder._folder, tmp_path / "copy")
    (copy / "README.md").write_text("not part of the model")
    loaded = er.Detector.load(folder, encoder=copy).encoder
    assert (loaded.fingerprint, loaded._folder) == (encoder.fingerprint, copy.resolve())
    (copy / "1_Pooling" / "config.json").write_text('{"pooling_mode": "cls"}')
    with pytest.raises(er.InputError, match="trained with the encoder"):
        er.Detector.load(folder, encoder=copy)


@pytest.mark.slow
def test_the_encoder_is_found_after_it_changes_on_the_hub(folder, encoder, tmp_path, monkeypatch):
    home = tmp_path / "hub" / encoder._folder.parents[1].name
    shutil.copytree(encoder._folder, home / "snapshots" / encoder.revision)
    later = home / "snapshots" / ("1" * 40)
    (home / "refs").mkdir()
    (home / "refs" / "main").write_text(later.name)
    later.mkdir()
    (later / "model.safetensors").write_text("other weights")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(home.parent))
    assert er.Encoder()._folder == home / "snapshots" / encoder.revision
    assert er.Detector.load(folder).encoder.fingerprint == encoder.fingerprint


@dataclass(frozen=True)
class Contrary(Tfidf):
    def advance(self, learned, batch, states):
        scores, states = super().advance(learned, batch, states)
        return 1 - scores, states


@pytest.mark.parametrize(("release", "kind"), [("0.3.0", Contrary), ("0.4.0", Tfidf)])
def test_a_subclass_saved_under_its_parents_name_is_loaded(cohort, tmp_path, release, kind):
    er.Detector("tfidf").fit(cohort).save(tmp_path)
    file = tmp_path / "detector.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"earlyrisk": release}))
    assert type(er.Detector.load(tmp_path, model=Contrary).model) is kind
