"""A webhook's receiver on loopback."""

import base64
import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.daemons import eventually

KEY = bytes(range(32))
SECRET = "whsec_" + base64.b64encode(KEY).decode()
PROCESSING = 102


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        status = self.server.statuses.pop(0) if self.server.statuses else self.server.status
        self.server.requests.append((self.headers, body))
        self.close_connection = True
        with suppress(OSError):
            while status == PROCESSING:  # Until the sender hangs up.
                self.send_response_only(status)
                self.end_headers()
                time.sleep(0.2)
            self.send_response(status)
            self.send_header("location", "/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """Answers with each of `statuses` once, and then with `status`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests, self.statuses, self.status = [], [], 204
        self.settings = {"url": f"http://127.0.0.1:{self.server_port}/private-path", "secret": SECRET}

    def messages(self, count):
        eventually(lambda: len(self.requests) >= count)
        return [json.loads(body) for _, body in self.requests]

    def events(self, camera):
        return [each["data"] for each in self.messages(0) if each["data"]["camera"] == camera]


@contextmanager
def receiving():
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, args=(0.05,)).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()
