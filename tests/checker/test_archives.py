import gzip
import io
import os
import stat
import tarfile
import zipfile
from threading import Event

import pytest

from tests.support.models import passing_files, tar_bytes
from tests.support.servers import pointer_to
from zoo_checker.errors import NotChecked
from zoo_checker.results import Reason
from zoo_checker.sources import archive as archives
from zoo_checker.sources.case import Case
from zoo_checker.sources.download import Downloader
from zoo_checker.sources.fetch import fetch as fetch_case
from zoo_checker.sources.transfers import Transfers
from zoo_checker.verification.stored import find_sets

MODEL = passing_files()["model/model.onnx"]


def zip_bytes(files, links=()):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in files.items():
            zipped.writestr(name, content)
        for name, target in dict(links).items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (stat.S_IFLNK | 0o777) << 16
            zipped.writestr(member, target)
    return buffer.getvalue()


@pytest.fixture
def fetch(tmp_path):
    def fetch(name, content):
        (tmp_path / name).write_bytes(content)
        transfers = Transfers(Downloader(Event()), tmp_path, None)
        return fetch_case(
            Case("x/y", str(tmp_path / name)), transfers, tmp_path / "deep" / "unpacked"
        )

    return fetch


def refusal(fetch, name, content):
    with pytest.raises(NotChecked, match=name) as refused:
        fetch(name, content)
    assert refused.value.reason is Reason.ARCHIVE
    assert "\n" not in str(refused.value)
    return str(refused.value)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tar.gz", tar_bytes(passing_files("any/top/"))),
        ("a.tgz", tar_bytes(passing_files(""))),
        ("a.tar", tar_bytes(passing_files("./"), "w")),
        ("not-compressed.tar.gz", tar_bytes(passing_files(), "w")),
        ("a.ZIP", zip_bytes({**passing_files(), "__MACOSX/model/._model.onnx": b"twin"})),
        ("windows.zip", zip_bytes({k.replace("/", "\\"): v for k, v in passing_files().items()})),
        ("twins.tgz", tar_bytes({**passing_files(), "model/._model.onnx": b"", "._model": b""})),
        ("two.tgz", tar_bytes({**passing_files(), "model/other.onnx": b"other"})),
        (
            "upper.tgz",
            tar_bytes({k.replace("model.", "Model."): v for k, v in passing_files().items()}),
        ),
        (
            "apart.tgz",
            tar_bytes({k.replace("model.", "in/a."): v for k, v in passing_files().items()}),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_model_and_data_are_found(fetch, name, content):
    fetched = fetch(name, content)
    assert fetched.model.read_bytes() == MODEL
    assert [found.name for found in find_sets(fetched.data_folders)] == ["test_data_set_0"]


@pytest.mark.parametrize(
    ("link_type", "target"), [(tarfile.SYMTYPE, "../blob"), (tarfile.LNKTYPE, "blob")]
)
def test_a_link_within_the_archive_works(fetch, link_type, target):
    content = tar_bytes({"blob": MODEL}, links={"m/model.onnx": target}, link_type=link_type)
    assert fetch("a.tgz", content).model.read_bytes() == MODEL


def flipped(content, position):
    return content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :]


NOISE = {**passing_files(), "model/noise": os.urandom(5000)}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("cut.tar.gz", tar_bytes(NOISE)[:3000]),
        ("no-checksum.tar.gz", tar_bytes(NOISE)[:-6]),
        ("flipped.tar.gz", flipped(gzip.compress(tar_bytes(NOISE, "w"), 0), 600)),
        ("cut-between-members.tar", tar_bytes(NOISE, "w")[:1024]),
        ("cut.zip", zip_bytes(NOISE)[:3000]),
        ("empty.tar.gz", b""),
        ("page.tar.gz", b"<html>Not found</html>"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_archive_is_named(fetch, name, content):
    assert "truncated, damaged" in refusal(fetch, name, content)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("up.tgz", tar_bytes({"../escaped": b"x"})),
        ("up.zip", zip_bytes({"a/../../escaped": b"x"})),
        ("link.tgz", tar_bytes({}, links={"model.onnx": "../../escaped"})),
        ("link.zip", zip_bytes({}, links={"model.onnx": "../escaped"})),
        ("hard.tgz", tar_bytes({}, links={"a": "../escaped"}, link_type=tarfile.LNKTYPE)),
        ("chain.tgz", tar_bytes({}, links={"b": "a/..", "a": "."})),
        ("through.tgz", tar_bytes({}, links={"a": "..", "a/escaped": "x"})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_nothing_leaves_the_archive(fetch, tmp_path, name, content):
    assert "leaves the archive" in refusal(fetch, name, content)
    assert [path.name for path in (tmp_path / "deep").iterdir()] == ["unpacked"]


def test_absolute_paths_and_writes_through_links_stay_out(fetch, tmp_path):
    refusal(fetch, "absolute.tgz", tar_bytes({str(tmp_path / "escaped"): b"x"}))
    refusal(fetch, "write.tgz", tar_bytes({"a/escaped": b"x"}, links={"a": str(tmp_path)}))
    assert not (tmp_path / "escaped").exists()


def test_an_oversized_member_is_refused_by_its_header(fetch):
    member = tarfile.TarInfo("model.onnx")
    member.size = 9 << 30
    assert "limit of 8 GiB" in refusal(fetch, "huge.tar", member.tobuf() + bytes(1024))


def test_sizes_add_up_before_a_zip_is_unpacked(fetch, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 1500)
    assert "limit" in refusal(fetch, "two.zip", zip_bytes({"a": bytes(1000), "b": bytes(1000)}))
    assert not (tmp_path / "deep" / "unpacked" / "a").exists()


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (pointer_to(b"archive"), "Git LFS pointer"),
        (tar_bytes({"README": b""}), "no model"),
        (tar_bytes({"p.onnx": MODEL, "q.onnx": MODEL}), "2 models (p.onnx, q.onnx)"),
    ],
    ids=["pointer", "none", "several"],
)
def test_an_archive_without_one_model_says_why(fetch, content, complaint):
    assert complaint in refusal(fetch, "a.tar.gz", content)


def test_data_beside_several_models_belongs_to_model_onnx(fetch, tmp_path):
    assert fetch("other.onnx", MODEL).data_folders == (tmp_path,)
    assert fetch("model.onnx", MODEL).data_folders == (tmp_path,)
    assert fetch("other.onnx", MODEL).data_folders == ()
