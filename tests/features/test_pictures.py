import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import polars as pl
import pytest
import torch
from helpers import NO_NETWORK, run_python
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import draw, write_pictures
from PIL import Image
from pillow_heif import from_pillow
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch.nn import functional

from earlyrisk import Encoder, InputError
from earlyrisk.features.pictures import encoding, networks
from earlyrisk.features.pictures.decoding import read_picture
from earlyrisk.features.pictures.encoders import PICTURE_ENCODERS, PictureEncoder
from earlyrisk.features.pictures.encoding import encode_pictures
from earlyrisk.features.pictures.files import MAX_BYTES, Fault
from earlyrisk.features.pictures.posts import Pictures, check_pictures
from earlyrisk.features.pictures.vision_transformers import GRIMNESS, Siglip

pytestmark = pytest.mark.slow

#: The quickest encoder, for what all of them share.
SMALL = PICTURE_ENCODERS["dinov2-small"]
PICTURE = draw(1)
GREY = PICTURE.convert("L")


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    return write_pictures(folder, 2, dark=True) + write_pictures(folder, 2)


@pytest.fixture
def encoded(monkeypatch):
    """The squares that reach a network."""
    seen, real = [], networks.normalised
    monkeypatch.setattr(networks, "normalised", lambda *given: seen.append(given) or real(*given))
    return seen


def posts_of(*images):
    return pl.DataFrame({"image": images}, {"image": pl.List(pl.String)})


def network_input(path, side):
    pixels = np.asarray(Image.open(path).resize((side, side))) / 255
    pixels = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return torch.tensor(pixels).float().permute(2, 0, 1)[None]


def assert_shows(path, expected, error=6):
    square = np.asarray(read_picture(str(path), 64), float)
    assert np.abs(square - np.asarray(expected.convert("RGB").resize((64, 64)))).mean() < error


def claiming(path, width, height):
    """Write a JPEG file whose header claims this size."""
    PICTURE.save(path, "JPEG")
    content = path.read_bytes()
    at = content.index(b"\xff\xc0") + 5
    path.write_bytes(content[:at] + height.to_bytes(2) + width.to_bytes(2) + content[at + 4 :])
    return str(path)


def test_dinov2_matches_transformers(paths):
    from transformers import Dinov2Model

    model = Dinov2Model.from_pretrained(SMALL.weights().parent)
    with torch.inference_mode():
        layers = model(network_input(paths[2], 140), output_hidden_states=True).hidden_states
        expected = model.layernorm(torch.stack(layers[-4:])[:, :, 0]).mean(0)
    vectors = encode_pictures(paths[2:3], SMALL.name).vectors
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, expected, atol=1e-4)


def test_siglip_matches_transformers_and_merging_keeps_its_sense(paths, siglip_file):
    from transformers import SiglipModel

    model = SiglipModel.from_pretrained(siglip_file.parent)
    tokenizer = Tokenizer.from_file(str(siglip_file.with_name("tokenizer.json")))
    tokenizer.enable_padding(pad_id=1, length=64)  # as in its training
    pixels = torch.tensor(np.asarray(read_picture(paths[2], 224)) / 127.5 - 1, dtype=torch.float32)
    with torch.inference_mode():
        unmerged = Siglip(load_file(siglip_file), merges=())(pixels)
        captions = tokenizer.encode_batch(GRIMNESS["grim"] + GRIMNESS["glad"])
        both = model(
            torch.tensor([caption.ids for caption in captions]), pixels.permute(2, 0, 1)[None]
        )
    grim, glad = both.text_embeds.chunk(2)
    direction = grim.mean(0) - glad.mean(0)
    np.testing.assert_allclose(GRIMNESS["direction"], direction, atol=1e-5)
    np.testing.assert_allclose(unmerged[:-1], both.image_embeds[0], atol=1e-4)
    assert float(unmerged[-1]) == pytest.approx(float(direction @ both.image_embeds[0]), abs=1e-4)
    merged = encode_pictures(paths[2:3]).vectors[0]
    assert 0.8 < merged @ unmerged[:-1].numpy() < 0.999
    np.testing.assert_array_equal(encode_pictures(paths[1:]).vectors[1], merged)


def test_vgg16_matches_plain_convolutions(paths):
    weights, values = load_file(PICTURE_ENCODERS["vgg16"].weights()), network_input(paths[2], 224)
    for number in range(31):
        if (kernel := weights.get(f"features.{number}.weight")) is not None:
            values = functional.conv2d(values, kernel, weights[f"features.{number}.bias"], 1, 1)
        elif number in (4, 9, 16, 23, 30):
            values = functional.max_pool2d(values, 2)
        else:
            values = values.relu()
    for name in ("pre_logits.fc1", "pre_logits.fc2"):
        values = (weights[f"{name}.weight"].flatten(1) @ values.ravel()) + weights[f"{name}.bias"]
        values = values.relu()
    alone = encode_pictures(paths[2:3], "vgg16").vectors[0]
    np.testing.assert_allclose(alone, values, atol=1e-4)
    np.testing.assert_array_equal(encode_pictures(paths[1:], "vgg16").vectors[1], alone)


def test_looks_are_brightness_and_saturation(tmp_path):
    colours = {"black": (0, 0), "white": (1, 0), "red": (1, 1), "#336666": (0.4, 0.5)}
    for colour in colours:
        Image.new("RGB", (1, 1), colour).save(tmp_path / colour, "PNG")
    looks = encode_pictures([tmp_path / colour for colour in colours], SMALL.name).looks
    np.testing.assert_allclose(looks, list(colours.values()), atol=0.005)


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        *[("JPEG", mode) for mode in ("RGB", "L", "CMYK")],
        *[("PNG", mode) for mode in ("RGB", "RGBA", "L", "LA", "P", "1")],
        *[(kind, "RGB") for kind in ("WEBP", "AVIF", "BMP", "TIFF")],
        ("GIF", "P"),
    ],
)
def test_formats_and_modes_whatever_the_extension(tmp_path, kind, mode):
    PICTURE.convert(mode).save(tmp_path / "picture.heic", kind, quality=95)
    assert_shows(tmp_path / "picture.heic", PICTURE.convert(mode))


@pytest.mark.parametrize(("kind", "order"), [("PNG", "<u2"), ("TIFF", ">u2")])
def test_sixteen_bit_grey_is_scaled(tmp_path, kind, order):
    Image.fromarray((np.asarray(GREY, int) * 257).astype(order)).save(tmp_path / "deep", kind)
    assert_shows(tmp_path / "deep", GREY, 1e-9)


def test_what_is_transparent_is_white(tmp_path):
    Image.new("RGBA", (9, 9), (255, 0, 0, 102)).save(tmp_path / "alpha.png")
    assert_shows(tmp_path / "alpha.png", Image.new("RGB", (9, 9), (255, 153, 153)), 1e-9)
    Image.new("P", (9, 9)).save(tmp_path / "palette.png", transparency=0)
    assert_shows(tmp_path / "palette.png", Image.new("RGB", (9, 9), "white"), 1e-9)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "HEIC"])
def test_exif_rotation_is_undone_once(tmp_path, kind):
    exif, sideways = Image.Exif(), PICTURE.transpose(Image.Transpose.ROTATE_90)
    exif[0x0112] = 6
    if kind == "HEIC":
        from_pillow(sideways).save(tmp_path / "photo.jpg", exif=exif.tobytes(), quality=95)
    else:
        sideways.save(tmp_path / "photo.jpg", kind, exif=exif, quality=95)
    assert_shows(tmp_path / "photo.jpg", PICTURE)


def test_damaged_exif_data_leaves_the_picture(tmp_path):
    PICTURE.save(tmp_path / "photo.png", exif=b"not what EXIF data looks like")
    assert_shows(tmp_path / "photo.png", PICTURE)


def test_the_limits_admit_a_200_megapixel_jpeg(tmp_path):
    applications_limit = Image.MAX_IMAGE_PIXELS
    assert read_picture(claiming(tmp_path / "phone", 16320, 12240), 224).size == (224, 224)
    assert read_picture(claiming(tmp_path / "vast", 20000, 20000), 224) is Fault.TOO_LARGE
    Image.new("1", (12000, 11000)).save(tmp_path / "vast.png")
    assert read_picture(str(tmp_path / "vast.png"), 224) is Fault.TOO_LARGE
    assert applications_limit == Image.MAX_IMAGE_PIXELS


def test_bad_pictures_are_counted_in_one_warning_and_their_posts_kept(paths, tmp_path, caplog):
    (tmp_path / "empty").touch()
    (tmp_path / "cut").write_bytes(Path(paths[2]).read_bytes()[:900])
    PICTURE.save(tmp_path / "script.jpg", "EPS")
    with (tmp_path / "heavy").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    bad = [str(tmp_path / name) for name in ("empty", "cut", "script.jpg", "heavy", "gone", "\0")]
    posts = posts_of([*bad, paths[0]], [str(tmp_path), "https://example.invalid/a.jpg"], paths[1:3])
    rows = Pictures(SMALL.name)(posts, Encoder())
    assert rows.counts.tolist() == [1, 0, 2]
    assert rows.paths.tolist() == paths[:3]
    (message,) = caplog.messages
    assert message.startswith("Left out 8 of 11 pictures: 3 damaged")
    for part in (f"2 missing (first: {bad[4]!r})", "1 too large", "1 not a regular", "1 given as"):
        assert part in message


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_a_pipe_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert read_picture(str(tmp_path / "pipe"), 8) is Fault.NOT_A_FILE


@pytest.fixture(scope="module")
def alone(paths):
    return {path: encode_pictures([path], SMALL.name) for path in paths}


@settings(max_examples=15)
@given(st.lists(st.lists(st.integers(0, 4), max_size=3), min_size=1, max_size=4), st.data())
def test_any_posts_have_the_rows_of_their_pictures_alone(paths, alone, numbers, data):
    named = [[[*paths, "/gone.jpg"][number] for number in post] for post in numbers]
    chosen = data.draw(st.lists(st.integers(0, len(named) - 1), max_size=5))
    rows = Pictures(SMALL.name)(posts_of(*named), Encoder())[np.array(chosen, int)]
    kept = [[path for path in named[post] if path in alone] for post in chosen]
    assert rows.counts.tolist() == [len(post) for post in kept]
    assert rows.paths.tolist() == [path for post in kept for path in post]
    assert rows.nbytes == 4 * (SMALL.width + 2) * len(rows.paths)
    for path, vector, looks in zip(rows.paths, rows.vectors, rows.looks, strict=True):
        np.testing.assert_array_equal(vector, alone[path].vectors[0])
        np.testing.assert_array_equal(looks, alone[path].looks[0])


def test_a_content_is_encoded_once_and_kept_in_the_cache(paths, tmp_path, encoded, monkeypatch):
    monkeypatch.setattr(encoding, "_BLOCK", 3)
    copy, cache = str(shutil.copy(paths[0], tmp_path / "copy")), tmp_path / "cache"
    first = Pictures(SMALL.name)(posts_of(paths, [copy, paths[1]]), Encoder(cache=cache))
    assert len(encoded) == 4
    np.testing.assert_array_equal(first.vectors[4:], first.vectors[:2])

    shutil.copy(paths[3], copy)
    later = encode_pictures([copy, "/gone.jpg", paths[1]], SMALL.name, cache=cache)
    assert len(encoded) == 4
    assert later.readable.tolist() == [True, False, True]
    np.testing.assert_array_equal(later.vectors, first.vectors[[3, 1]])
    np.testing.assert_array_equal(later.looks, first.looks[[3, 1]])
    assert encode_pictures([copy], "vgg16", cache=cache).vectors.shape == (1, 4096)


def test_a_new_process_needs_no_network(paths, alone):
    code = "from earlyrisk.features.pictures import encode_pictures\n"
    code += "print(*encode_pictures(sys.argv[1:], 'dinov2-small').vectors.ravel().tolist())"
    printed = run_python(NO_NETWORK + code, paths[0], "https://example.invalid/a.jpg")
    np.testing.assert_array_equal(np.array(printed.split(), float), alone[paths[0]].vectors[0])


def test_only_pictures_need_the_extra(paths, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    for posts in (posts_of([], []), pl.DataFrame({"text": ["a", "b"]})):
        check_pictures(posts)
        rows = Pictures("vgg16")(posts, Encoder())
        assert rows.counts.tolist() == [0, 0]
        assert (rows.vectors.shape, rows.looks.shape) == ((0, 4096), (0, 2))
    for call in (check_pictures, lambda posts: Pictures(SMALL.name)(posts, Encoder())):
        with pytest.raises(InputError, match=r"--use text.*extra 'images'"):
            call(posts_of(paths))


def test_a_cohort_needs_one_readable_picture(paths):
    check_pictures(posts_of(["/gone.jpg"], [], paths))
    with pytest.raises(InputError, match=r"None of the 2 pictures.*1 missing.*1 damaged"):
        check_pictures(posts_of(["/gone.jpg"], [], [__file__, "/gone.jpg"]))


def test_the_fingerprints_that_name_stored_caches_stay_the_same():
    assert [spec.fingerprint[:16] for spec in PICTURE_ENCODERS.values()] == [
        "1c578ac4d97399fe",
        "2db595b410ed2171",
        "98b4f3c7c184cd59",
    ]


def test_wrong_names_and_weights_are_refused(paths, tmp_path):
    assert set(PICTURE_ENCODERS) == set(get_args(PictureEncoder))
    with pytest.raises(InputError, match="Use: dinov2-small, siglip, vgg16"):
        Pictures("clip")
    with pytest.raises(InputError, match=r"pass \[path\]"):
        encode_pictures(paths[0])
    (tmp_path / "model.safetensors").write_bytes(b"other weights")
    with pytest.raises(InputError, match="not the weights"):
        replace(SMALL, repository=str(tmp_path)).weights()
