"""A data folder as a program sees it: its gallery, under its settings. It needs no server."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from transom.access import Access
from transom.calls import Heads, in_caller, on_server
from transom.consent import Expiry, consent_from
from transom.frames import Frames
from transom.history import History
from transom.host.settings import agent_settings, server_settings
from transom.invitations import SiteInvitations
from transom.live import Live
from transom.pairings import SiteCameras, SiteTokens
from transom_agent.sources.options import DEFAULT_OPTIONS, ReadOptions
from transom_protocol.errors import InputError, UsageError
from transom_protocol.names import folded, quoted
from transom_protocol.progress import Progress, unreported
from transom_server.events.event import VisitEvent
from transom_server.operations.actor import Actor
from transom_server.operations.erasure import Erasure, erase_expired, erase_person
from transom_server.operations.learning import allow_learning, end_learning
from transom_server.operations.looks import delete_look
from transom_server.operations.people import amend_person, renew_consent, withdraw_consent
from transom_server.operations.restore import Restored, restore
from transom_server.settings import ServerSettings
from transom_server.storage.gallery import Gallery
from transom_server.storage.looks import DEFAULT_LOOK
from transom_server.storage.people import EnrolledPerson

if TYPE_CHECKING:  # Recognition takes a second to import, which listing or erasing people does not need.
    from transom.enrolment import EnrolmentReport, FaceCollector
    from transom.faces import Faces, Memory
    from transom.host.local_api import Call
    from transom.identification import Identification, Identifier, Verification, VisitOutcome
    from transom_agent.settings import AgentSettings
    from transom_server.operations.enrolment import EnrolmentRequest
    from transom_server.recognition.evidence.recogniser import Recogniser


def open(
    folder: Path | str,
    *,
    create: bool = True,
    method: str | None = None,
    stranger_rate: float | None = None,
    progress: Progress = unreported,
) -> "Site":
    """The gallery that `transom serve` would use with this data folder. Close it, or use it in a `with`.

    `method` and `stranger_rate` replace the server's settings. `progress` wraps each long list of work.
    """
    if str(folder).startswith(("http:/", "https:/")):
        raise UsageError("that is a server's address: use transom.connect(url, token)")
    settings = server_settings(Path(folder), method=method, stranger_rate=stranger_rate)
    return Site(Gallery.open(Path(folder), settings.database_url, create=create), settings, progress)


class Site(History):
    """Sees each change that another process makes, as servers on the same gallery see this one's."""

    def __init__(
        self,
        gallery: Gallery,
        settings: ServerSettings,
        progress: Progress = unreported,
        *,
        actor: Actor | None = None,
        memory: "Memory | None" = None,
    ) -> None:
        """A server makes one for each call, with the token's `actor` and its own `memory`."""
        self.gallery, self.settings, self._progress = gallery, settings, progress
        self._actor, self._given_memory = actor or Actor(gallery), memory
        self.access = Access(self._actor, progress)
        self.cameras = SiteCameras(self._actor, settings.integrations.tailgating)
        self.invitations = SiteInvitations(self._actor, memory.recogniser if memory else self._recogniser)
        self.live = Live(self._actor, self._api)
        self.tokens = SiteTokens(self._actor)
        self._loading = threading.Lock()
        self._loaded: Identifier | None = None

    @in_caller
    def enroll(
        self,
        name: str,
        frames: Frames,
        *,
        consent: str | None = None,
        expires: Expiry = None,
        look: str = DEFAULT_LOOK,
        vouch: bool = False,
        twin: bool = False,
        options: ReadOptions = DEFAULT_OPTIONS,
        colour: bool | None = None,
        prompt: Callable[[str], object] = print,
    ) -> "EnrolmentReport":
        """Enrol someone new, who must have given `consent`, or add to someone enrolled. All or nothing.

        A look that matches none of theirs needs `vouch`, and a face that matches someone else needs `twin`.

        Given a sensor's name or an iterator, it asks for each pose through `prompt`, for a minute at most.
        A sensor's colour is stored only if `colour` or `agent.toml` says so.
        Other frames keep theirs unless `colour` is false.
        For infrared, `options.infrared` does the same.
        """
        from transom.enrolment import FaceCollector

        person_id, collector = self._faces.enrolled_id(name, look, consent, expires), FaceCollector()
        options = replace(options, colour=options.colour and colour is not False)
        paths = collector.collect(frames, options, lambda: self._agent_settings(colour=colour), prompt)
        try:
            faces = collector.usable_faces()
            enrolment = self._faces.enrol(
                name, look, consent, expires, person_id, faces, vouch=vouch, twin=twin
            )
        except InputError as error:
            if paths:
                error.args = (f"{paths[0]}{f' and {len(paths) - 1} more' * (len(paths) > 1)}: {error}",)
            raise
        return collector.report(enrolment, is_new=not person_id)

    @in_caller
    def enroll_collected(self, request: "EnrolmentRequest", collector: "FaceCollector") -> "EnrolmentReport":
        """The last step of `enroll`, for a caller that reads many people's frames side by side."""
        return collector.enrol(self._actor, request, self._recogniser)

    @in_caller
    def identify(self, frames: Frames, *, options: ReadOptions = DEFAULT_OPTIONS) -> "Identification":
        """Who this is. The frames are one visit by one person, and need no order or timing."""
        return self._faces.identify(_heads(frames, options))

    @in_caller
    def verify(self, name: str, frames: Frames, *, options: ReadOptions = DEFAULT_OPTIONS) -> "Verification":
        """Whether this is that person, as a door asks of a badge's holder. No one else plays a part."""
        return self._faces.verify(name, _heads(frames, options))

    @in_caller
    def attempt(
        self,
        door: str,
        badge: str | int,
        frames: Frames = (),
        *,
        pin: str | None = None,
        options: ReadOptions = DEFAULT_OPTIONS,
    ) -> VisitEvent:
        """Present a badge and a face at a door with no camera. The event says whether they are `allowed`.

        The door's own rules and factors decide. It is logged and audited, but no lock opens.
        """
        return self._faces.attempt(door, str(badge), pin, _heads(frames, options))

    @in_caller
    def watch(self, frames: Frames, *, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator["VisitOutcome"]:
        """Follow everyone in a stream, or at a named sensor, and yield each visit's outcome when it is known.

        It decides as an agent and a server would, under `agent.toml`'s mounting and zone. Nothing is stored.
        """
        from transom.watching import decide_visits

        return decide_visits(frames, options, self._agent_settings(), self._faces.follow)

    def people(self) -> list[EnrolledPerson]:
        """In order of name, with those whose consent has expired."""
        return self.gallery.people.all(suspended_too=True)

    def rename(self, name: str, new_name: str) -> EnrolledPerson:
        return amend_person(self._actor, self._id_of(name), name=new_name)

    def delete_look(self, name: str, look: str) -> EnrolledPerson:
        """Any but their only one."""
        person = self.gallery.people.named(name)
        for one in person.looks:
            if folded(one.name) == folded(look):
                return delete_look(self._actor, person.id, one.id)
        raise InputError(f"{quoted(person.name)} has no look called {quoted(look)}")

    def merge(self, name: str, *, into: str) -> EnrolledPerson:
        """Move all that one record has to another of the same face, and erase the first."""
        from transom_server.operations.enrolment import merge_people

        return merge_people(self._actor, self._id_of(into), self._id_of(name))

    def renew(self, name: str, *, consent: str, expires: Expiry = None) -> EnrolledPerson:
        """Record a new consent. Someone whose consent had expired is recognised again."""
        given = consent_from(consent, expires)
        return renew_consent(self._actor, self._id_of(name), given)

    def withdraw_consent(self, name: str, how: str) -> EnrolledPerson:
        """End their consent now. They are no longer recognised, and are erased after the grace."""
        return withdraw_consent(self._actor, self._id_of(name), how)

    def allow_learning(self, name: str, *, consent: str) -> EnrolledPerson:
        """Record how they agreed that visits with their badge may refresh a look."""
        return allow_learning(self._actor, self._id_of(name), consent_from(consent, None).text)

    def end_learning(self, name: str) -> EnrolledPerson:
        """What was learned is deleted."""
        return end_learning(self._actor, self._id_of(name))

    def allow(self, camera: str, *names: str) -> None:
        """Put people on a door's list, so that a server marks their events there as allowed."""
        self.access.allow(camera, *names)

    def disallow(self, camera: str, *names: str) -> None:
        self.access.disallow(camera, *names)

    def forget(self, name: str) -> Erasure:
        """Erase someone for good, also from running servers and streams."""
        return erase_person(self._actor, self._id_of(name))

    def forget_expired(self) -> Erasure:
        """Erase all whose consent has expired by this host's clock."""
        return erase_expired(self._actor)

    @in_caller
    def export(self, name: str, file: Path | str) -> EnrolledPerson:
        """Write all that is stored about someone to a new ZIP file."""
        self._refuse_inside(Path(file))
        person, packed = self._exported(name)
        try:
            with os.fdopen(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as target:
                target.write(packed)
        except OSError as error:
            raise InputError(f"{file}: {error.strerror}") from error
        return person

    @in_caller
    def back_up(self, file: Path | str) -> None:
        """Copy the gallery and the server's key into a new file. Servers may be running."""
        from transom_server.operations.backup import back_up

        back_up(self._actor, Path(file), self._progress)

    @in_caller
    def restore(self, file: Path | str, *, dry_run: bool = False) -> Restored:
        """Add the records that a backup has and the gallery lacks, less what was taken away since."""
        return restore(self._actor, Path(file), self.settings.privacy, self._progress, dry_run=dry_run)

    @in_caller
    def close(self) -> None:
        self.gallery.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def _faces(self) -> "Faces":
        from transom.faces import Faces, Memory

        return Faces(self._actor, self.settings, self._given_memory or Memory(self._recogniser))

    def _recogniser(self) -> "Recogniser":
        """Made when first needed, since it loads every template."""
        from transom.identification import Identifier

        chosen = self.settings
        with self._loading:
            self._loaded = self._loaded or Identifier(
                self.gallery, chosen.method, chosen.stranger_rate, self._progress, chosen.colour_model
            )
        return self._loaded.recogniser()

    def _api(self) -> AbstractContextManager["Call"]:
        from transom.host.local_api import local_api

        return local_api(self.gallery)

    def _agent_settings(self, **options: object) -> "AgentSettings":
        return agent_settings(self.gallery.folder, None, **options)

    def _refuse_inside(self, file: Path) -> None:
        from transom_server.operations.backup import refuse_inside

        refuse_inside(self.gallery, file)

    @on_server
    def _exported(self, name: str) -> tuple[EnrolledPerson, bytes]:
        from transom_server.operations.backup import export_person

        person = self.gallery.people.named(name)
        return person, export_person(self._actor, person.id)

    def _id_of(self, name: str) -> str:
        return self.gallery.people.id_of(name)


def _heads(frames: Frames, options: ReadOptions) -> Heads:
    from transom.detection import nearest_heads

    return nearest_heads(frames, options)
