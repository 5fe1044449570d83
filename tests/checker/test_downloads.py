import hashlib
import os
import ssl
from contextlib import suppress
from functools import partial
from threading import Event

import pytest
import trustme

from tests.support.servers import mirror, socks_proxy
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


class Pauses(list):
    """In place of the event that a downloader waits on."""

    def wait(self, seconds):
        self.append(seconds)

    def is_set(self):
        return False


@pytest.mark.parametrize(
    ("headers", "pause"),
    [
        ({"RateLimit": '"resolvers";r=0;t=20'}, 20),
        ({"RateLimit": '"api";r=7;t=99, "resolvers";r=0;t=280'}, 280),
        ({"RateLimit": '"resolvers";r=0;t=99999'}, 310),
        ({"Retry-After": "3"}, 3),
    ],
)
def test_a_mirror_is_given_the_pause_that_it_asks_for(tmp_path, headers, pause):
    pauses = Pauses()
    with mirror(FILES, [(429, headers)]) as server:
        remote = RemoteArchive(PATH, POINTER, (server.url,))
        Downloader(pauses, first_pause=0).download(remote, tmp_path / "m")
    assert (pauses, (tmp_path / "m").read_bytes()) == ([pause], CONTENT)


def test_the_hubs_token_goes_to_the_hub_alone(download, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    with mirror(FILES) as storage, mirror({}) as other:
        redirect = (302, {"Location": f"{storage.url}/{PATH}"})
        with mirror({}, [redirect]) as hub:
            monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", hub.url)
            assert download(other.url, hub.url) == CONTENT
    seen = [server.authorizations for server in (hub, storage, other)]
    assert seen == [["Bearer hf_secret"], [None], [None]]


@pytest.fixture
def proxied(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return partial(monkeypatch.setenv, "ALL_PROXY")


def test_a_socks_proxy_is_used(download, proxied):
    with mirror(FILES) as server, socks_proxy(server.server_address) as proxy:
        proxied(proxy.url)
        assert download(server.url) == CONTENT
    assert proxy.connections == 1


@pytest.mark.parametrize("scheme", ["socks4", "socks5"])
def test_an_unusable_proxy_is_a_failed_download(download, proxied, scheme):
    with socks_proxy(None) as proxy:
        proxied(proxy.url.replace("socks5", scheme))
        with pytest.raises(NotChecked, match="check ALL_PROXY") as error:
            download("http://127.0.0.1")
    assert error.value.reason is Reason.DOWNLOAD


@pytest.mark.parametrize("status", [403, 404, 503])
def test_a_mirror_without_archives_costs_a_few_requests_and_may_come_back(tmp_path, status):
    downloader, delivered = Downloader(Event(), first_pause=0), []
    with mirror({PATH: status}) as server:
        remote = RemoteArchive(PATH, POINTER, (server.url,))
        for number in range(200):
            if number == 100:
                wasted, server.files = len(server.requests), FILES
            with suppress(NotChecked):
                downloader.download(remote, tmp_path / "m", has_fallback=True)
                delivered.append(number)
    assert wasted <= 11
    assert delivered[-50:] == list(range(150, 200))
