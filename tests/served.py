"""A whole server with its API, in this process, on free loopback ports."""

import json
from contextlib import contextmanager
from functools import cache

import httpx

from tests.daemons import eventually
from transom.demo.recordings import sample_crops
from transom.enrolment import uploaded_faces
from transom.host.pairing import advertised, camera_keys, remember_servers
from transom.remote import answering
from transom_protocol.keys import KeyPair
from transom_server.api.listening import serving_api
from transom_server.operations.actor import Actor
from transom_server.operations.cameras import pair_camera
from transom_server.operations.tokens import create_token
from transom_server.service import Server
from transom_server.settings import ServerSettings
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import new_id
from transom_server.storage.tokens import Role

FREE_PORTS = dict.fromkeys(("listen", "api", "metrics"), "127.0.0.1:0")
PATIENCE_S = 120

crops = cache(sample_crops)


class Served:
    def __init__(self, server, url):
        self.server, self.gallery, self.url = server, server.gallery, url
        self.admin = self.client(create_token(Actor(self.gallery), "admin", Role.ADMIN)[1])

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(
            base_url=self.url, headers=headers, timeout=PATIENCE_S, trust_env=False, verify=False
        )

    def reader(self):
        return self.client(create_token(Actor(self.gallery), new_id(), Role.READ_ONLY)[1])

    def camera_folder(self, folder):
        """A camera's data folder that knows this server, and the camera's key."""
        remember_servers(folder, [self.server.contact])
        return folder, camera_keys(folder).public.hex()

    def pair(self, name):
        return pair_camera(Actor(self.gallery), name, KeyPair.generate().public.hex())


def unstarted(gallery, **settings):
    return Server(gallery, KeyPair.generate(), ServerSettings(**FREE_PORTS | settings), crops())


@contextmanager
def serving(data, **settings):
    with Gallery.open(data) as gallery:
        server = unstarted(gallery, **settings)
        with (
            serving_api(server, uploaded_faces, answering(server)) as api,
            server,
            advertised(
                data,
                server.contact,
                server.metrics_address,
                api,
                server.settings.tls_certificate,
                server.health_token,
            ) as running,
        ):
            yield Served(server, running.api_url)


@contextmanager
def following(client, path, feed):
    """The stream's events, once it has subscribed to the feed: its headers may come a moment before that."""
    others = [*feed._subscribers]
    with client.stream("GET", path) as stream:
        eventually(lambda: any(one not in others for one in feed._subscribers))
        yield events_of(stream)


def events_of(stream):
    return (
        json.loads(line.removeprefix("data:")) for line in stream.iter_lines() if line.startswith("data:")
    )
