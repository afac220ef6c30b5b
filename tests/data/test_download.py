import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hedgerow.contracts import InputError
from hedgerow.data.download import download, download_from_zenodo

DATA = b"x,label\n1,ok\n"
CHECKSUM = f"sha256:{hashlib.sha256(DATA).hexdigest()}"
PAGE = b"<html>Sign in</html>"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A loopback server of `site.pages`, which lists in `site.asked` what it was asked for."""
    monkeypatch.setenv("HEDGEROW_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(200 if self.path in server.pages else 404)
            self.end_headers()
            self.wfile.write(server.pages.get(self.path, b""))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.asked = {}, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_file_is_downloaded_once(site):
    site.pages["/a"] = DATA
    assert [download(f"{site.url}/a", "a.csv", CHECKSUM).read_bytes() for _ in "12"] == [DATA] * 2
    assert site.asked == ["/a"]


def test_a_web_page_in_its_place_is_refused_and_not_kept(site, tmp_path):
    site.pages["/a"] = PAGE
    with pytest.raises(InputError, match=r"does not match its checksum.*--data"):
        download(f"{site.url}/a", "a.csv", CHECKSUM)
    assert not list((tmp_path / "downloads").iterdir())


def test_a_failed_download_says_what_to_do(site):
    with pytest.raises(InputError, match=r"Cannot download.*--data"):
        download(f"{site.url}/gone", "a.csv", CHECKSUM)


def test_a_zenodo_file_is_held_to_its_records_checksum(site):
    def fetch():
        return download_from_zenodo("7", "a.zip", site.url)

    record, file = "/api/records/7", "/records/7/files/a.zip?download=1"
    site.pages.update({record: PAGE, file: PAGE})
    with pytest.raises(InputError, match="no checksum"):
        fetch()
    listed = {"key": "a.zip", "checksum": f"md5:{hashlib.md5(DATA).hexdigest()}"}
    site.pages[record] = json.dumps({"files": [listed]}).encode()
    with pytest.raises(InputError, match="does not match"):
        fetch()
    site.pages[file] = DATA
    assert fetch().read_bytes() == DATA
