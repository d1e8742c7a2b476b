import bz2
import gzip
import lzma
from zipfile import ZipFile

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from earlyrisk import InputError
from earlyrisk.readers import archives
from earlyrisk.readers.compression import open_unpacked, plain_name_of

PACKERS = {"gz": gzip, "bz2": bz2, "xz": lzma, "ZST": zstandard}
LINES = b"".join(b"line %d\n" % (number**5) for number in range(5000))


def unpacked(path, content):
    path.write_bytes(content)
    with open_unpacked(path) as stream:
        return b"".join(stream)


@given(
    st.sampled_from(list(PACKERS)), st.lists(st.binary() | st.just(LINES), min_size=1, max_size=3)
)
def test_parts_that_were_packed_one_by_one_are_all_read(tmp_path_factory, suffix, parts):
    content = b"".join(map(PACKERS[suffix].compress, parts))
    assert unpacked(tmp_path_factory.mktemp("t") / f"a.{suffix}", content) == b"".join(parts)


@given(st.sampled_from(list(PACKERS)), st.integers(1, 9000))
def test_a_file_cut_off_anywhere_is_noticed(tmp_path_factory, suffix, lost):
    content = PACKERS[suffix].compress(LINES)[:-lost]
    with pytest.raises(InputError, match="cut off"):
        unpacked(tmp_path_factory.mktemp("t") / f"a.{suffix}", content)


@pytest.mark.parametrize("suffix", PACKERS)
def test_other_content_and_undue_growth_are_refused(tmp_path, monkeypatch, suffix):
    with pytest.raises(InputError, match="damaged"):
        unpacked(tmp_path / f"a.{suffix}", LINES)
    monkeypatch.setattr(archives, "ALWAYS_UNPACKED", 2**20)
    with pytest.raises(InputError, match="100 times its size"):
        unpacked(tmp_path / f"a.{suffix}", PACKERS[suffix].compress(bytes(2**21)))


def test_zstd_with_a_window_of_two_gigabytes_inside_a_zip(tmp_path):
    wide = zstandard.ZstdCompressionParameters(window_log=31)
    packer = zstandard.ZstdCompressor(compression_params=wide).compressobj()
    frame = packer.compress(LINES) + packer.flush()
    assert zstandard.get_frame_parameters(frame).window_size == 2**31
    with ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.jsonl.zst", frame)
    path = tmp_path / "a.zip" / "a.jsonl.zst"
    with open_unpacked(path) as stream:
        assert (plain_name_of(path), stream.read()) == ("a.jsonl", LINES)
