import io
import stat
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import pytest

from earlyrisk import InputError
from earlyrisk.readers import archives
from earlyrisk.readers.archives import Bundle, read_bytes


def zipped(files):
    file = io.BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def contents(root):
    return {path.relative_to(root).as_posix(): read_bytes(path) for path in Bundle(root).files}


def test_zips_within_zips_and_folders_named_like_them(tmp_path):
    (tmp_path / "f.zip").mkdir()
    inner = zipped({"d.zip/x": b"1", "y\\z": b"2", "y\\": b""})
    (tmp_path / "f.zip" / "a.ZIP").write_bytes(zipped({"b.zip": inner, "c": b"3"}))
    assert contents(tmp_path) == {
        "f.zip/a.ZIP/b.zip/d.zip/x": b"1",
        "f.zip/a.ZIP/b.zip/y/z": b"2",
        "f.zip/a.ZIP/c": b"3",
    }
    assert len(Bundle(tmp_path / "f.zip" / "a.ZIP" / "b.zip").files) == 2
    with pytest.raises(FileNotFoundError):
        read_bytes(tmp_path / "f.zip" / "a.ZIP" / "d")


def test_names_and_links_that_lead_outside_are_passed_over(tmp_path):
    link = ZipInfo("link")
    link.external_attr = stat.S_IFLNK << 16
    names = ["../a", "b/../../a", "/a", "C:\\a", "..\\a", ".DS_Store", link, "kept"]
    (root := tmp_path / "study").mkdir()
    (root / "a.zip").write_bytes(zipped(dict.fromkeys(names, b"1")))
    (tmp_path / "private").write_bytes(b"2")
    (root / "file").symlink_to(tmp_path / "private")
    (root / "folder").symlink_to(tmp_path)
    assert contents(root) == {"a.zip/kept": b"1"}
    found = [Bundle(root).find(root, path) for path in ("../private", "file", "x\\..\\a.zip/kept")]
    assert found == [None, None, str(root / "a.zip" / "kept")]


def test_names_in_unmarked_utf8(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped({"Jos__/a": b"1"}).replace(b"Jos__", "José".encode()))
    assert contents(tmp_path / "a.zip") == {"José/a": b"1"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"a": bytes(2**21)}), "100 times its size"),
        (zipped({f"{n}.zip": zipped({"a": bytes(2**19)}) for n in range(4)}), "100 times its size"),
        (zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": zipped({})})})}), "3 zips within"),
        (zipped(dict.fromkeys("abcdefghijk", b"")), "10 files"),
        (zipped({"a": b"1"})[:-9], "damaged, cut off"),
    ],
    ids=["large", "large together", "deep", "many", "cut off"],
)
def test_limits(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(archives, "ALWAYS_UNPACKED", 2**20)
    monkeypatch.setattr(archives, "MOST_FILES", 10)
    (tmp_path / "a.zip").write_bytes(content)
    with pytest.raises(InputError, match=message):
        contents(tmp_path / "a.zip")
