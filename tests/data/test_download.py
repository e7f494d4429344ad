"""Every request here goes to a server that the test starts on loopback."""

import errno
import hashlib
import io
import random
import shutil
import socket
import ssl
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import truststore

from bpca import BpcaError
from bpca.data import download as downloads
from bpca.data import transfer
from bpca.data.download import Archive, Download, download, is_downloaded, location

PHOTO = random.Random(0).randbytes(200_000)


class Host(BaseHTTPRequestHandler):
    def do_HEAD(self):
        host = self.server
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if host.resumes else 0
        self.send_response(host.status or (206 if start else 200))
        self.send_header("Content-Length", str(len(host.body) - start))
        self.send_header("ETag", f'"{hashlib.sha256(host.body).hexdigest()}"')
        self.send_header("X-Repo-Commit", "a" * 40)
        self.end_headers()
        return start

    def do_GET(self):
        start = self.do_HEAD()
        self.server.starts.append(start)
        self.server.awake.wait(5)
        self.wfile.write(self.server.body[start:][: self.server.drops_after])

    def log_message(self, *words):
        pass


def archive_of(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, ".."
        archive.addfile(link)
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


@pytest.fixture
def host(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Host)
    server.status, server.resumes, server.drops_after, server.starts = 0, True, None, []
    server.url, server.awake = f"http://127.0.0.1:{server.server_port}", threading.Event()
    server.awake.set()

    def offer(files, url=server.url):
        server.body = archive_of(files)
        archive = Archive(f"{url}/a.tar.gz", hashlib.md5(server.body).hexdigest(), len(server.body))
        entry = Download("Pets", 1, "Someone", "pets", (archive,))
        monkeypatch.setitem(downloads.DOWNLOADS, "pets", entry)

    server.offer = offer
    offer({"images/cat.jpg": PHOTO})
    monkeypatch.setenv("BPCA_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloads, "_REPORT_EVERY", 0)
    monkeypatch.setattr(transfer, "_CHUNK", 10_000)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.awake.set()
    server.shutdown()
    server.server_close()


def assert_complete():
    folder = location("pets")
    assert is_downloaded("pets") and (folder / "images/cat.jpg").read_bytes() == PHOTO
    assert [path.name for path in folder.iterdir()] == ["images"]
    assert not list(folder.parent.glob("*.partial"))


class Cancelled(Exception):
    pass


def cancel_past(limit):
    def report(fraction, partial=None, text=""):
        if fraction > limit:
            raise Cancelled

    return report


@pytest.mark.parametrize("top", ["", "pets/"])
def test_a_download_reports_steadily_and_happens_once(host, top):
    host.offer({f"{top}images/cat.jpg": PHOTO})
    fractions = []
    download("pets", lambda fraction, text: fractions.append(fraction))
    download("pets")
    assert_complete()
    assert fractions == sorted(fractions) and len(set(fractions)) > 10 and fractions[-1] == 1
    assert host.starts == [0]


@pytest.mark.parametrize("resumes", [True, False])
def test_a_cancelled_download_is_absent_and_then_carries_on(host, resumes):
    host.resumes = resumes
    with pytest.raises(Cancelled):
        download("pets", cancel_past(0.4))
    assert not is_downloaded("pets")
    download("pets")
    assert_complete()
    assert (host.starts[1] > 80_000) == resumes


def test_cancelling_while_unpacking_keeps_the_archive(host):
    with pytest.raises(Cancelled):
        download("pets", cancel_past(0.95))
    assert not is_downloaded("pets")
    download("pets")
    assert_complete()
    assert host.starts == [0]


def test_a_dropped_connection_is_retried_while_it_gains(host):
    host.drops_after, host.resumes = 70_000, False
    with pytest.raises(BpcaError, match="closed early"):
        download("pets")
    host.resumes = True
    download("pets")
    assert_complete()
    assert host.starts == [0, 0, 70_000, 140_000]


def test_a_wrong_file_is_deleted_and_the_next_try_starts_afresh(host):
    right, host.body = host.body, b"<html>Sign in</html>"
    with pytest.raises(BpcaError, match="checksum"):
        download("pets")
    host.body = right
    download("pets")
    assert_complete()


def test_network_failures_name_their_cause(host, monkeypatch):
    host.status = 503
    with pytest.raises(BpcaError, match="answered 503"):
        download("pets")
    host.status = 0
    host.awake.clear()
    monkeypatch.setattr(transfer, "TIMEOUT", 0.1)
    with pytest.raises(BpcaError, match="timed out"):
        download("pets")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        host.offer({}, f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(BpcaError, match="Check the network"):
            download("pets")


def test_an_archive_cannot_write_outside_its_folder(host, tmp_path):
    host.offer({"../../stray.txt": b"x"})
    with pytest.raises(BpcaError, match="outside its folder"):
        download("pets")
    assert not list(tmp_path.rglob("stray.txt")) and not is_downloaded("pets")


def test_a_full_disk_is_named_before_and_during_a_download(host, monkeypatch):
    def fill(*files):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        usage = shutil.disk_usage(".")._replace(free=1000)
        patch.setattr(shutil, "disk_usage", lambda path: usage)
        with pytest.raises(BpcaError, match="MB free"):
            download("pets")
    assert not host.starts
    monkeypatch.setattr(tarfile, "copyfileobj", fill)
    with pytest.raises(BpcaError, match="disk is full"):
        download("pets")
    assert not is_downloaded("pets")


def test_a_second_download_of_one_set_is_refused(host):
    def download_again(fraction, partial=None, text=""):
        if 0 < fraction < 1:
            download("pets")

    with pytest.raises(BpcaError, match="being downloaded already"):
        download("pets", download_again)


def test_vgg16_goes_into_the_hub_cache(host, tmp_path, monkeypatch):
    from huggingface_hub import constants, hf_hub_url

    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, host.url)
    settings = {"HUGGINGFACE_CO_URL_TEMPLATE": template, "ENDPOINT": host.url}
    settings |= {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": False}
    settings |= {"HF_HUB_DISABLE_TELEMETRY": True, "HF_HUB_DISABLE_IMPLICIT_TOKEN": True}
    for name, value in settings.items():
        monkeypatch.setattr(constants, name, value)
    assert hf_hub_url("a/b", "c").startswith(host.url)
    host.status = 404
    with pytest.raises(BpcaError, match="Cannot download timm/vgg16"):
        download("vgg16")
    shutil.rmtree(tmp_path / "hub", ignore_errors=True)
    host.status = 0
    with pytest.raises(Cancelled):
        download("vgg16", cancel_past(0))
    assert not is_downloaded("vgg16")
    [weights] = download("vgg16").glob("snapshots/*/model.safetensors")
    assert is_downloaded("vgg16") and weights.read_bytes() == host.body
    assert host.starts == [0, 0] and not downloads.DOWNLOADS["vgg16"].resumes


def test_https_asks_the_system_which_certificates_to_trust(host, monkeypatch):
    class System(truststore.SSLContext):
        def wrap_socket(self, sock, server_hostname):
            assert self.check_hostname and self.verify_mode == ssl.CERT_REQUIRED
            asked.append(server_hostname)
            return sock  # The test's server speaks plain HTTP.

    asked = []
    monkeypatch.setattr(truststore, "SSLContext", System)
    host.offer({"images/cat.jpg": PHOTO}, host.url.replace("http:", "https:"))
    download("pets")
    assert_complete()
    assert asked == ["127.0.0.1"]


def test_the_command_fetches_and_lists(host, bpca):
    assert str(location("pets")) in bpca("download", "pets")[1]
    assert_complete()
    rows = [line.split() for line in bpca("download")[1].splitlines()]
    assert ["pets", "Pets", "1", "yes"] in rows and ["cifar100", "CIFAR-100", "169", "no"] in rows
    assert "Choose from pets" in bpca("download", "pet")[2]
