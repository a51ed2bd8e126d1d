"""Admits paired cameras only. CURVE proves a key, but by itself would admit any.

This is a ZAP handler: https://rfc.zeromq.org/spec/27/
"""

import threading
from contextlib import suppress

import zmq

from transom_server.ingest.doors import Doors
from transom_server.ingest.refusal_log import RefusalLog
from transom_server.storage.errors import StorageError

POLL_MS = 100


class Authenticator:
    """Must exist before the socket binds, and has its own thread, since it may wait for the database."""

    def __init__(self, context: zmq.SyncContext, doors: Doors, refusal_log: RefusalLog) -> None:
        self._doors, self._refusal_log = doors, refusal_log
        self._socket = context.socket(zmq.REP)
        self._socket.bind("inproc://zeromq.zap.01")

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            if self._socket.poll(POLL_MS):
                version, request, _domain, host, _routing_id, _mechanism, key = self._socket.recv_multipart()
                status = b"200" if self._admits(key.hex(), host.decode()) else b"400"
                self._socket.send_multipart([version, request, status, b"", key.hex().encode(), b""])

    def _admits(self, key: str, host: str) -> bool:
        if self._doors.camera_with(key) is None and self._doors.is_current:
            with suppress(StorageError):
                self._doors.refresh()  # It may have been paired this instant.
        if self._doors.camera_with(key) is not None:
            return True
        advice = f"if it is yours, run: transom cameras add NAME {key}"
        self._refusal_log.refuse_connection("unpaired", f"refused an unpaired camera at {host}; {advice}")
        return False
