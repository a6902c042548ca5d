"""Downloads from a loopback server."""

import hashlib
import socket
import threading
import types
from http.server import BaseHTTPRequestHandler, HTTPServer

import pooch
import pytest

from benchmlml import InputError, MissingDataError, RemoteFile, fetch

CONTENT = b"hello\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()
GIT_BLOB = "ce013625030ba8dba906f756967f9e9ca394464a"  # echo hello | git hash-object --stdin


@pytest.fixture
def responses():
    """The failures that the server produces before it serves the file: status codes, "reset" or "partial"."""
    return []


@pytest.fixture
def delays(monkeypatch):
    delays = []
    monkeypatch.setattr(pooch.core, "time", types.SimpleNamespace(sleep=delays.append))
    return delays


@pytest.fixture
def url(responses, delays, tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            response = responses.pop(0) if responses else 200 if self.path == "/file" else 404
            if response != "reset":
                self.send_response(200 if response == "partial" else response)
                self.send_header("Content-Length", str(len(CONTENT)))
                self.end_headers()
                self.wfile.write(CONTENT[:3] if response == "partial" else CONTENT)

    monkeypatch.setenv("BENCHMLML_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/file"
        server.shutdown()


def test_transient_failures_are_retried_with_increasing_delays(url, responses, delays, capsys):
    responses += [429, "partial", "reset", 503]
    assert fetch(RemoteFile("a.txt", url, SHA256)).read_bytes() == CONTENT
    assert delays == [1, 2, 3, 4]
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(("status", "retry_count"), [(404, 0), (403, 0), (429, 4)])
def test_retries_are_bounded_and_skip_permanent_errors(status, retry_count, url, responses, delays):
    responses += [status] * 9
    with pytest.raises(MissingDataError, match=str(status)):
        fetch(RemoteFile("a.txt", url, SHA256))
    assert len(delays) == retry_count


def test_a_connection_that_cannot_be_opened_is_not_retried(url, delays):
    with socket.socket() as bound_socket:  # It is bound but not listening, so the port rejects connections.
        bound_socket.bind(("127.0.0.1", 0))
        with pytest.raises(MissingDataError):
            fetch(RemoteFile("a.txt", f"http://127.0.0.1:{bound_socket.getsockname()[1]}/file", SHA256))
    assert not delays


@pytest.mark.parametrize("pin", [{"sha256": SHA256}, {"git_blob": GIT_BLOB}])
def test_a_file_is_downloaded_once(pin, url, responses, tmp_path):
    file = RemoteFile("set/a.txt", url, **pin)
    assert fetch(file).read_bytes() == CONTENT
    responses.append(404)
    assert fetch(file) == tmp_path / "cache/set/a.txt"


def test_the_data_directory_comes_first_and_is_checked(url, write_file):
    write_file("cache/a.txt", CONTENT)
    local = write_file("data/a.txt", CONTENT)
    assert fetch(RemoteFile("a.txt", url, SHA256)) == local
    local.write_bytes(b"edited")
    with pytest.raises(InputError, match="hash differs"):
        fetch(RemoteFile("a.txt", url, SHA256))
    assert local.read_bytes() == b"edited"


def test_a_damaged_copy_in_the_cache_is_replaced(url, write_file):
    write_file("cache/a.txt", b"hel")
    assert fetch(RemoteFile("a.txt", url, SHA256)).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("url_suffix", "sha256", "cause"), [("", "0" * 64, "another hash"), ("-gone", SHA256, "404")]
)
def test_a_failed_download_names_the_file_url_and_destination_and_leaves_nothing(
    url_suffix, sha256, cause, url, tmp_path
):
    with pytest.raises(MissingDataError) as caught:
        fetch(RemoteFile("a.txt", url + url_suffix, sha256))
    assert all(part in str(caught.value) for part in (url + url_suffix, str(tmp_path / "data/a.txt"), cause))
    assert not list((tmp_path / "cache").iterdir())


@pytest.mark.parametrize("fields", [{"name": "../a"}, {"name": "/a"}, {"name": "a", "url": "unpinned"}])
def test_a_file_must_be_pinned_and_stay_in_its_directory(fields):
    with pytest.raises(InputError):
        RemoteFile(**fields)
