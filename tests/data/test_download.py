import functools
import hashlib
import http.server
import threading
import zipfile
from dataclasses import replace

import pytest

from hypersar.data.readers import download
from hypersar.data.sources import lastfm
from hypersar.util.errors import HypersarError
from hypersar.util.settings import DataSettings

FILES = {
    "artists.dat": 'id\tname\turl\n1\t"Weird Al" Yankovic\tx\n2\tBjörk\tx\n'.encode(),
    "tags.dat": "tagID\ttagValue\n1\tnone\n2\tfrançais\n".encode("cp1252"),
    "user_artists.dat": b"userID\tartistID\tweight\n7\t1\t5\n8\t2\t5\n",
    "user_taggedartists.dat": b"userID\tartistID\ttagID\n7\t2\t1\n8\t3\t2\n",
}


class Handler(http.server.SimpleHTTPRequestHandler):
    """Answer with each of `faults` in turn, and then as it should."""

    faults = []

    def do_GET(self):
        if not self.faults:
            return super().do_GET()
        status, length, body = self.faults.pop(0)
        self.send_response(status)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        return self.wfile.write(body)


@pytest.fixture
def archive(tmp_path, monkeypatch):
    monkeypatch.setattr(download, "RETRY_SECONDS", (0, 0))
    path = tmp_path / "served" / "lastfm.zip"
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as packed:
        for name, content in FILES.items():
            packed.writestr(name, content.replace(b"\n", b"\r\n"))
    handler = functools.partial(Handler, directory=path.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/lastfm.zip"
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        monkeypatch.setattr(lastfm, "ARCHIVE", replace(lastfm.ARCHIVE, url=url, sha256=digest))
        monkeypatch.setenv("HYPERSAR_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("HYPERSAR_DATA", str(tmp_path / "given"))
        yield path
        server.shutdown()


def test_a_crlf_archive_is_downloaded_once_and_read(archive):
    lastfm.load(DataSettings())
    archive.unlink()
    log = lastfm.load(DataSettings()).log
    assert list(log.queries[log.query]) == ["", "", "none", "français"]
    assert list(log.catalogue.titles[log.item]) == ['"Weird Al" Yankovic', "Björk", "Björk", ""]


@pytest.mark.parametrize("fault", ["changed", "missing"])
def test_a_failed_download_says_which_file_to_put_where(archive, tmp_path, fault):
    content = archive.read_bytes()
    archive.write_bytes(content + b"x") if fault == "changed" else archive.unlink()
    place = tmp_path / "cache" / "lastfm" / "lastfm.zip"
    with pytest.raises(HypersarError, match="Fetch it yourself") as refusal:
        lastfm.load(DataSettings())
    assert str(place) in str(refusal.value)
    place.write_bytes(content)
    assert len(lastfm.load(DataSettings()).log) == 4


def test_an_incomplete_given_folder_is_not_replaced_by_other_data(archive, tmp_path):
    (tmp_path / "given" / "lastfm").mkdir(parents=True)
    with pytest.raises(HypersarError, match="lacks artists.dat"):
        lastfm.load(DataSettings())


@pytest.mark.parametrize(
    "fault", [(200, 13, b"<html></html>"), (503, 0, b""), (200, 999, b"PK")], ids=str
)
def test_a_bad_answer_is_retried_and_not_kept(archive, tmp_path, monkeypatch, fault):
    monkeypatch.setattr(lastfm, "ARCHIVE", replace(lastfm.ARCHIVE, sha256=None))
    monkeypatch.setattr(Handler, "faults", [fault] * 5)
    with pytest.raises(HypersarError, match="Could not download"):
        lastfm.load(DataSettings())
    assert not list((tmp_path / "cache" / "lastfm").iterdir())
    assert len(lastfm.load(DataSettings()).log) == 4
