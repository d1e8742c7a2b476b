import json
import os
import shutil
import socket
from pathlib import Path

import polars as pl
import pytest
from helpers import NO_NETWORK, run_python
from pictures import write_pictures
from workspace import invented, write_with_pictures

import earlyrisk as er
from earlyrisk.features.encoder import convert
from earlyrisk.features.encoder.default import (
    BASE_ENCODER,
    BASE_FINGERPRINT,
    DEFAULT_ENCODER,
    locate_base,
)
from earlyrisk.features.encoder.model_files import locate
from earlyrisk.features.encoder.models_folder import INDEX, VARIABLE, ListedModel, write_index
from earlyrisk.features.pictures.encoders import picture_encoder_spec
from earlyrisk.features.pictures.encoding import encode_pictures

pytestmark = pytest.mark.slow

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
COMMANDS = """
from earlyrisk.cli.main import app
for line in sys.argv[1:]:
    app(line.split(), standalone_mode=False)
"""


def link(file, copy):
    Path(copy).symlink_to(Path(file).resolve())


def listing(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Made from the hub's cache with no network, added to, and then moved."""
    locate_base(None), locate(SMALL)
    picture_encoder_spec("dinov2-small").weights()
    home = tmp_path_factory.mktemp("models")
    lines = [f"download --out made --encoder {SMALL},{DEFAULT_ENCODER}"]
    lines += ["download --out made --picture-encoder dinov2-small"]
    printed = run_python(NO_NETWORK + COMMANDS, *lines, cwd=home).split()
    assert printed[2:] == [SMALL, BASE_ENCODER, "facebook/dinov2-small"]
    yield (home / "made").rename(home / "carried")
    shutil.rmtree(home)


@pytest.fixture
def empty_hub(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)


def test_the_folder_has_plain_files_that_other_accounts_can_read(models, tmp_path):
    (tmp_path / "usual").mkdir()
    usual = (tmp_path / "usual").stat().st_mode & 0o444
    for path in [models, *models.rglob("*")]:
        assert not path.is_symlink()
        assert not path.name.startswith(".draft")
        assert path.stat().st_mode & 0o444 == usual


def test_a_study_runs_with_no_network_and_no_home(models, cohort, encoder, tmp_path):
    labels = [cohort.labels[subject] for subject in cohort.posts["subject"]]
    posts = cohort.posts.with_columns(label=pl.Series(labels)).group_by("subject").head(3)
    posts.write_csv(tmp_path / "posts.csv")
    online = er.Detector("mean-embedding", encoder=encoder).fit(er.read(tmp_path / "posts.csv"))
    online.save(tmp_path / "online")
    (picture,) = write_pictures(tmp_path, 1)
    (tmp_path / "file").touch()
    nowhere = str(tmp_path / "file" / "home")
    environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    environment |= {"HOME": nowhere, "XDG_CACHE_HOME": nowhere, VARIABLE: str(models)}
    code = NO_NETWORK + "import earlyrisk.features.encoder.convert as c; del c._specification"
    code += COMMANDS + "import earlyrisk as er; er.Encoder().encode(['Ich kann nicht schlafen.'])\n"
    code += "from earlyrisk.features.pictures import encode_pictures\n"
    code += f"print(encode_pictures([{picture!r}], 'dinov2-small').vectors.sum())"
    before = listing(models), set(tmp_path.iterdir())

    printed = run_python(
        code,
        "train posts.csv --model mean-embedding --out offline",
        "predict online posts.csv --out run.csv",
        cwd=tmp_path,
        env=environment,
    )

    assert listing(models) == before[0]
    assert {path.name for path in set(tmp_path.iterdir()) - before[1]} == {"offline", "run.csv"}
    assert printed.split()[-1] == str(encode_pictures([picture], "dinov2-small").vectors.sum())
    offline = er.Detector.load(tmp_path / "offline")
    assert offline.fitted.encoder == online.fitted.encoder
    online.predict(er.read(tmp_path / "posts.csv")).write_csv(tmp_path / "expected.csv")
    assert (tmp_path / "run.csv").read_text() == (tmp_path / "expected.csv").read_text()


def test_the_folder_serves_as_an_encoder(models, cohort, encoder, tmp_path, request):
    copy = shutil.copytree(locate(SMALL), tmp_path / "copy")
    few = er.Cohort(cohort.posts.group_by("subject", maintain_order=True).head(2), cohort.labels)
    trained = er.Detector("mean-embedding", encoder=copy).fit(few)
    trained.save(tmp_path / "detector")
    shutil.rmtree(copy)
    expected = (DEFAULT_ENCODER, encoder.fingerprint, encoder.revision)
    request.getfixturevalue("empty_hub")

    assert er.Detector.load(tmp_path / "detector", encoder=models).encoder.name == SMALL
    given = er.Encoder(models)
    assert (given.name, given.fingerprint, given.revision) == expected


def test_the_folder_serves_only_the_encoder_that_was_given_it(models, empty_hub):
    environment = dict(os.environ)
    assert er.Encoder(models).without_cache().encode(["hi"]).shape == (1, 384)
    assert os.environ == environment
    with pytest.raises(er.InputError, match="not on this machine"):
        er.Encoder().encode(["hi"])
    with pytest.raises(er.InputError, match="not on this machine"):
        picture_encoder_spec("dinov2-small").weights()


def test_the_folder_given_as_the_encoder_serves_pictures_too(models, tmp_path):
    write_with_pictures(tmp_path / "study", invented(range(1, 19), length=2))
    environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    run_python(
        NO_NETWORK + COMMANDS,
        f"train study --set picture_encoder=dinov2-small --encoder {models} --out detector",
        f"predict detector study --encoder {models} --out run.csv",
        cwd=tmp_path,
        env=environment | {"HF_HOME": str(tmp_path / "empty")},
    )
    assert "images" in er.Detector.load(tmp_path / "detector").sources
    assert pl.read_csv(tmp_path / "run.csv").height == 36


def test_what_the_folder_lacks_is_named_and_not_fetched(models, empty_hub, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(models))
    monkeypatch.setattr("earlyrisk.features.encoder.model_files.fetch", None)
    with pytest.raises(er.InputError, match="earlyrisk download --out DIR --picture-encoder vgg16"):
        picture_encoder_spec("vgg16").weights()
    with pytest.raises(er.InputError, match=f"--encoder {SMALL}@{'1' * 40}"):
        er.Encoder(SMALL, revision="1" * 40).encode(["hi"])


def test_a_silent_network_is_given_up_on(tmp_path, monkeypatch):
    monkeypatch.setattr("earlyrisk.features.encoder.model_files._HUB_TIMEOUT_SECONDS", 0.1)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoint = f"http://127.0.0.1:{silent.getsockname()[1]}"
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", endpoint)
        with pytest.raises(er.InputError, match="earlyrisk download"):
            er.Encoder().encode(["hi"])


@pytest.mark.parametrize(
    ("index", "message"),
    [(None, "holds no"), ("{", "damaged"), (json.dumps({"format": 9}), "another version")],
)
def test_a_wrong_folder_is_refused(tmp_path, monkeypatch, index, message):
    if index:
        (tmp_path / INDEX).write_text(index)
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    with pytest.raises(er.InputError, match=message):
        er.Encoder().encode(["hi"])


def test_a_failure_leaves_all_as_it_was(models, tmp_path, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("earlyrisk.features.downloading.bundle_conversion", full)
    before = listing(models)
    for out in (models, tmp_path / "new"):
        with pytest.raises(OSError, match="No space"):
            er.download(out)
    with pytest.raises(er.InputError, match="no picture encoder"):
        er.download(tmp_path / "new", picture_encoders="resnet")
    assert listing(models) == before
    assert not any(tmp_path.iterdir())


def test_the_conversion_is_made_again_only_if_the_kept_one_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setattr("earlyrisk.features.downloading.BASE_ENCODER", SMALL)
    monkeypatch.setattr("earlyrisk.features.downloading.BASE_REVISION", "main")
    monkeypatch.setattr(convert, "cached_assets_path", lambda *_, **__: tmp_path)
    er.download(tmp_path / "first")
    kept = tmp_path / er.Encoder(SMALL).fingerprint / "model.bin"
    whole = kept.read_bytes()
    with monkeypatch.context() as patch:
        patch.delattr(convert, "_specification")
        er.download(tmp_path / "copied")
    kept.write_bytes(whole[:-1000])
    er.download(tmp_path / "mended")
    for name in ("first", "copied", "mended"):
        (carried,) = (tmp_path / name).rglob("model.bin")
        assert carried.read_bytes() == whole


def test_a_folder_with_the_base_alone_serves_the_default(tmp_path, request):
    """As an earlier release made it, at another commit that has the same files."""
    texts = ["I can't sleep.", "Ich kann nicht schlafen."]
    expected, model = (
        er.Encoder().encode(texts),
        ListedModel(BASE_ENCODER, "main", "1" * 40, BASE_FINGERPRINT),
    )
    shutil.copytree(locate_base(None), tmp_path / model.subfolder, copy_function=link)
    write_index(tmp_path, [model])
    request.getfixturevalue("empty_hub")
    assert (er.Encoder(tmp_path).encode(texts) == expected).all()


def test_the_base_is_found_in_the_hubs_cache_at_another_commit(tmp_path, request):
    home = tmp_path / "hub" / locate_base(None).parents[1].name
    shutil.copytree(locate_base(None), home / "snapshots" / ("1" * 40), copy_function=link)
    (home / "refs").mkdir()
    (home / "refs" / "main").write_text("1" * 40)
    request.getfixturevalue("empty_hub")
    assert er.Encoder().encode(["hi"]).shape == (1, 384)


def test_a_detectors_own_commit_needs_no_look_up(tmp_path, request):
    folder = locate(SMALL)
    fingerprint = er.Encoder(SMALL).fingerprint
    shutil.copytree(folder, tmp_path / "hub" / Path(*folder.parts[-3:]))  # and no refs/main
    request.getfixturevalue("empty_hub")
    found = er.Encoder.recorded(SMALL, fingerprint, folder.name, given=None, cache=None)
    assert found.fingerprint == fingerprint
