"""Servers and a git repository on this machine."""

import hashlib
import json
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer


@contextmanager
def _serving(server):
    """Prints nothing, since stderr may be that of a command which runs in this process."""
    errors = []
    server.handle_error = lambda *_: errors.append(sys.exception())
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()
    # A client may hang up at any time.
    if faults := [error for error in errors if not isinstance(error, OSError)]:
        raise ExceptionGroup("the test's own server failed", faults)


class _FolderHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def web_server(folder):
    """Yields the address at which the folder's files are served."""
    handler = partial(_FolderHandler, directory=folder)
    with _serving(ThreadingHTTPServer(("127.0.0.1", 0), handler)) as server:
        yield f"http://127.0.0.1:{server.server_port}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append((self.path, self.headers["Range"]))
        server.authorizations.append(self.headers["Authorization"])
        fault = server.faults.pop(0) if server.faults else None
        content = server.files.get(self.path.lstrip("/"))
        if fault == "stall":
            server.closing.wait(25)
            server.stalls_ended += 1
        elif isinstance(fault, tuple):
            self._head(fault[0], **fault[1])
        elif isinstance(content, int):
            self._head(content)
        elif self.path.startswith("/moved/"):
            self._head(302, Location=self.path.removeprefix("/moved"))
        elif fault == "wrong" and content:
            self._send(content[::-1], None)
        elif isinstance(fault, int) or content is None:
            self._head(fault or 404)
        else:
            self._send(content, fault)

    def do_HEAD(self):
        self._head(200)

    def _send(self, content, fault):
        start = 0
        if self.headers["Range"] and fault != "ignore-range":
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        body = content[start:]
        self._head(206 if start else 200, **{"Content-Length": len(body)})
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def _head(self, status, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def mirror(files, faults=(), tls=None, handler=_Handler):
    """Each request takes the next fault: a status, "cut", "stall", "wrong" or "ignore-range".

    A fault may also be a status with its headers, and a file may be a status.
    """
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    server.files, server.faults, server.requests = files, list(faults), []
    server.authorizations = []
    server.closing, server.stalls_ended = threading.Event(), 0
    server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    with _serving(server):
        try:
            yield server
        finally:
            server.closing.set()


class _SocksHandler(StreamRequestHandler):
    def handle(self):
        self.server.connections += 1
        self.rfile.read(self.rfile.read(2)[1])
        if not self.server.target:
            return
        self.wfile.write(b"\5\0")
        # The request to connect to an IPv4 address and a port.
        self.rfile.read(10)
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        with socket.create_connection(self.server.target) as target:
            target.sendall(self.rfile.read1())
            while chunk := target.recv(1 << 16):
                self.wfile.write(chunk)


@contextmanager
def socks_proxy(target):
    """Passes one request of each connection on to `target`. With none, it hangs up."""
    server = ThreadingTCPServer(("127.0.0.1", 0), _SocksHandler)
    server.target, server.connections = target, 0
    server.url = f"socks5://127.0.0.1:{server.server_address[1]}"
    with _serving(server):
        yield server


def pointer_to(content):
    sha256 = hashlib.sha256(content).hexdigest()
    return (
        f"version https://git-lfs.github.com/spec/v1\noid sha256:{sha256}\nsize {len(content)}\n"
    ).encode()


def git(folder, *arguments):
    identity = ["-c", "user.name=Test Suite", "-c", "user.email=tests@example.invalid"]
    command = ["git", *identity, "-c", "commit.gpgsign=false", "-C", folder, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder, files, message="Change files"):
    """Makes the repository if need be. A content of None removes the file."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q")
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink() if content is None else path.write_bytes(content)
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", message)
    return git(folder, "rev-parse", "HEAD")


class _HubHandler(_Handler):
    """As the Hub treats a gated repository: it lists the files, and refuses each."""

    def do_GET(self):
        if "/gated" not in self.path and "/timm/" not in self.path:
            self._head(401, **{"X-Error-Code": "RepoNotFound"})
        elif self.path.startswith("/api/"):
            names = ("config.json", "model.safetensors")
            tree = [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in names]
            about = {"id": "o/gated", "sha": "c0" * 20, "siblings": [{"rfilename": names[0]}]}
            self._send(json.dumps(tree if "/tree/" in self.path else about).encode(), None)
        else:
            self._head(401, **{"X-Error-Code": "GatedRepo"})

    def do_HEAD(self):
        self.do_GET()


@contextmanager
def refusing_hub(home):
    """Yields the environment in which `o/gated` and timm's models are gated, and others missing."""
    with mirror({}, handler=_HubHandler) as server:
        yield {"HF_ENDPOINT": server.url, "HF_HOME": str(home), "HF_TOKEN": ""}
