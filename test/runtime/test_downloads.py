import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from oftrack_model.errors import OFTrackError
from oftrack_model.runtime import downloads
from oftrack_model.runtime.downloads import fetch_model

NAME, CONTENT = "yolox_nano.onnx", b"weights" * 1000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body = [], 200, CONTENT
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OFTRACK_MODEL_URL", f"http://127.0.0.1:{server.server_port}/release/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("OFTRACK_MODEL_DIR", raising=False)
        monkeypatch.setitem(downloads.SHA256, NAME, hashlib.sha256(CONTENT).hexdigest())
        yield server
        server.shutdown()


def test_racing_callers_download_once_and_say_so(server, caplog):
    with ThreadPoolExecutor(4) as pool:
        paths = set(pool.map(fetch_model, [NAME] * 4))
    assert [path.read_bytes() for path in paths] == [CONTENT]
    assert server.requests == [f"/release/{NAME}"]
    assert "downloading http://127.0.0.1" in caplog.text


@pytest.mark.parametrize(
    ("status", "body"), [(404, CONTENT), (200, CONTENT[:99]), (200, CONTENT[::-1])], ids=["absent", "cut", "other"]
)
def test_a_failure_leaves_nothing_and_the_next_try_recovers(server, cache, status, body):
    server.status, server.body = status, body
    with pytest.raises(OFTrackError, match="OFTRACK_MODEL_DIR"):
        fetch_model(NAME)
    assert {path.suffix for path in (cache / "models").iterdir()} <= {".lock"}
    server.status, server.body = 200, CONTENT
    assert fetch_model(NAME).read_bytes() == CONTENT


def test_a_damaged_copy_is_replaced(server):
    fetch_model(NAME).write_bytes(b"weigh")
    assert fetch_model(NAME).read_bytes() == CONTENT


def test_the_users_folder_comes_first_and_is_trusted(server, tmp_path, monkeypatch):
    (tmp_path / NAME).write_bytes(b"another export")
    monkeypatch.setenv("OFTRACK_MODEL_DIR", str(tmp_path))
    assert (fetch_model(NAME), server.requests) == (tmp_path / NAME, [])
