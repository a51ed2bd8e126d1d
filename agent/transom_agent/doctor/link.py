"""Whether a server can be reached, and admits this camera."""

import time
from contextlib import closing

from transom_agent.doctor.finding import Finding, Status
from transom_agent.link.connection import Connection, LinkError
from transom_protocol.keys import Contact, KeyPair
from transom_protocol.limits import QUIET_AFTER_S
from transom_protocol.messages import Refused, ServerMessage, TrackEnd

NO_SUCH_TRACK = 2**53
"""Ending it is answered and changes nothing. A heartbeat would be taken for the running agent's."""


def check_link(server: Contact, keys: KeyPair, patience_s: float = QUIET_AFTER_S) -> Finding:
    try:
        with closing(Connection(server, keys)) as connection:
            connection.send(TrackEnd(NO_SUCH_TRACK))
            reply = _first_reply(connection, time.monotonic() + patience_s)
    except LinkError as error:
        return Finding("server", Status.FAIL, str(error))
    subject = f"the server at {server.address}"
    if reply is None:
        advice = f"check its address, and that no firewall drops TCP port {server.address.port}"
        return Finding("server", Status.FAIL, f"{subject} has not answered in {patience_s:g} s", advice)
    if isinstance(reply, Refused):
        advice = "install the same version of Transom at both ends"
        return Finding("server", Status.FAIL, f"{subject} refuses its messages: {reply.detail}", advice)
    return Finding("server", Status.OK, f"{subject} answers, and has paired this camera")


def _first_reply(connection: Connection, deadline_s: float) -> ServerMessage | None:
    while (left_s := deadline_s - time.monotonic()) > 0:
        for reply in connection.receive(left_s):
            return reply
    return None
