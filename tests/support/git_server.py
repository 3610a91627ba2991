"""git's own http server, on loopback and behind a login."""

import base64
import os
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        login = self.server.login
        if login and self.headers["Authorization"] != f"Basic {base64.b64encode(login).decode()}":
            self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
            return
        path, _, query = self.path.partition("?")
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": self.server.root,
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        said = subprocess.run(["git", "http-backend"], env=env, input=body, capture_output=True)
        status = b"404 No" if said.stdout.startswith(b"Status: ") else b"200 OK"
        self.wfile.write(b"HTTP/1.0 " + status + b"\r\n" + said.stdout)

    def do_POST(self):
        self.do_GET()


@contextmanager
def serve_git(root, login=""):
    """Serves the repositories in `root`, and yields its address."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.root, server.login = str(root), login.encode()
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_address[1]}"
    finally:
        server.shutdown()
        server.server_close()
