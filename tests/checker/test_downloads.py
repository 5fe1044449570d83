import hashlib
import os
import ssl
from threading import Event

import pytest
import trustme

from tests.support.servers import mirror
from zoo_checker.errors import NotChecked
from zoo_checker.lfs import Pointer
from zoo_checker.results import Reason
from zoo_checker.sources.case import Case, RemoteArchive
from zoo_checker.sources.download import Downloader
from zoo_checker.sources.transfers import Transfers

PATH = "validated/m.tar.gz"
CONTENT = os.urandom(200_000)
FILES = {PATH: CONTENT}
POINTER = Pointer(hashlib.sha256(CONTENT).hexdigest(), len(CONTENT))


@pytest.fixture
def download(tmp_path):
    def download(*mirrors, stall_seconds=30):
        downloader = Downloader(
            Event(), lambda *seen: download.progress.append(seen), 0, stall_seconds
        )
        downloader.download(RemoteArchive(PATH, POINTER, mirrors), tmp_path / "m")
        return (tmp_path / "m").read_bytes()

    download.progress = []
    return download


def test_follows_redirects_and_reports_progress(download):
    with mirror(FILES) as server:
        assert download(f"{server.url}/moved/") == CONTENT
    assert download.progress[0][1] < 200_000
    assert download.progress[-1] == (PATH, 200_000, 200_000)


@pytest.mark.parametrize("faults", [[503, 429, 500], ["cut", "ignore-range"], ["cut"] * 8])
def test_passing_trouble_is_retried(download, faults):
    with mirror(FILES, faults) as server:
        assert download(server.url) == CONTENT


def test_a_stalled_server_is_given_up_on(download):
    with mirror(FILES, ["stall"] * 9) as server, pytest.raises(NotChecked, match="timed out"):
        download(server.url, stall_seconds=0.1)


def test_a_cut_transfer_resumes_where_it_stopped_also_in_a_later_run(download):
    with mirror(FILES, ["cut", 404]) as server:
        with pytest.raises(NotChecked):
            download(server.url)
        assert download(server.url) == CONTENT
    assert [span for _, span in server.requests] == [None, "bytes=100000-", "bytes=100000-"]


@pytest.mark.parametrize(
    "served", [None, bytes(200_000), CONTENT + b"more", b"<html>"], ids=range(4)
)
def test_the_next_mirror_serves_when_one_lacks_the_right_bytes(download, served):
    with mirror({PATH: served}) as bad, mirror(FILES) as good, mirror(FILES) as spare:
        assert download(bad.url, good.url, spare.url) == CONTENT
    assert bad.requests
    assert not spare.requests


def test_with_no_good_mirror_each_is_named_without_its_password(download, tmp_path):
    with (
        mirror({PATH: bytes(200_000)}) as bad,
        mirror({}) as empty,
        pytest.raises(NotChecked) as error,
    ):
        download(bad.url, empty.url.replace("//", "//me:secret@"))
    assert error.value.reason is Reason.DOWNLOAD
    assert f"{bad.url}: sent a file whose sha256 is not" in str(error.value)
    assert f"{empty.url}: HTTP 404" in str(error.value)
    assert not list(tmp_path.iterdir())


def test_certificates_are_verified(download, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with mirror(FILES, tls=tls) as server:
        with pytest.raises(NotChecked, match="CERTIFICATE_VERIFY_FAILED"):
            download(server.url)
        authority.cert_pem.write_to_path(tmp_path / "authority.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        assert download(server.url) == CONTENT


def test_cases_with_the_same_archive_do_not_remove_each_others(tmp_path):
    transfers = Transfers(Downloader(Event()), tmp_path / "kept", tmp_path / "temporary")
    with mirror(FILES) as server:
        remote = RemoteArchive(PATH, POINTER, (server.url,))
        one, other = (Case(name, tmp_path, remote=remote) for name in ("a/m", "b/m"))
        paths = [transfers.path_of(case) for case in (one, other)]
    transfers.release(one)
    assert [path.exists() for path in paths] == [False, True]
