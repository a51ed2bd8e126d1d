"""A data folder as a program sees it: its gallery, under its settings. It needs no server."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from transom.access import Access
from transom.consent import Expiry, consent_from
from transom.frames import Frames, frames_and_paths
from transom.host.settings import agent_settings, server_settings
from transom_agent.frame import Frame
from transom_agent.sources.opening import is_sensor, open_source
from transom_agent.sources.options import DEFAULT_OPTIONS, ReadOptions
from transom_protocol.errors import InputError
from transom_protocol.progress import Progress, unreported
from transom_server.settings import ServerSettings
from transom_server.storage.gallery import Gallery
from transom_server.storage.looks import DEFAULT_LOOK
from transom_server.storage.names import folded, quoted
from transom_server.storage.people import EnrolledPerson, Erasure

if TYPE_CHECKING:  # Recognition takes a second to import, which listing or erasing people does not need.
    from transom.enrolment import EnrolmentReport
    from transom.identification import Identification, Identifier, VisitOutcome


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
    settings = server_settings(Path(folder), method=method, stranger_rate=stranger_rate)
    return Site(Gallery.open(Path(folder), settings.database_url, create=create), settings, progress)


class Site:
    """Sees each change that another process makes, as servers on the same gallery see this one's."""

    def __init__(self, gallery: Gallery, settings: ServerSettings, progress: Progress = unreported) -> None:
        self.gallery, self._settings, self._progress = gallery, settings, progress
        self.access = Access(gallery, progress)
        self._loading = threading.Lock()
        self._loaded: Identifier | None = None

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

        Given a sensor's name, it asks for each pose through `prompt`, and stores colour only if
        `colour` or `agent.toml` says so. Other frames keep theirs unless `colour` is false.
        For infrared, `options.infrared` does the same.
        """
        from transom.enrolment import FaceCollector, request_for

        request, collector = request_for(self.gallery, name, look, consent, expires), FaceCollector()
        options, paths = replace(options, colour=options.colour and colour is not False), []
        for one in frames_and_paths(frames, options):
            if isinstance(one, Frame):
                collector.see(one)
                continue
            paths.append(one)
            if isinstance(one, str) and is_sensor(one):
                settings = agent_settings(self.gallery.folder, colour=colour)
                with open_source(one, options.under(settings, live=True)) as sensor:
                    collector.pose_for(sensor, settings, prompt)
            else:
                collector.read(Path(one), options)
            if collector.failures:
                raise collector.failures[0]
        try:
            return collector.enrol(replace(request, vouch=vouch, twin=twin), self.gallery)
        except InputError as error:
            if not paths:
                raise
            raise InputError(
                f"{paths[0]}{f' and {len(paths) - 1} more' * (len(paths) > 1)}: {error}"
            ) from error

    def identify(self, frames: Frames, *, options: ReadOptions = DEFAULT_OPTIONS) -> "Identification":
        """Who this is. The frames are one visit by one person, and need no order or timing."""
        return self._identifier.identify(frames, options)

    def watch(self, frames: Frames, *, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator["VisitOutcome"]:
        """Follow everyone in a stream, or at a named sensor, and yield each visit's outcome when it is known.

        It decides as an agent and a server would, under `agent.toml`'s mounting and zone. Nothing is stored.
        """
        return self._identifier.watch(frames, options, agent_settings(self.gallery.folder))

    def people(self) -> list[EnrolledPerson]:
        """In order of name, with those whose consent has expired."""
        return self.gallery.people.all(suspended_too=True)

    def rename(self, name: str, new_name: str) -> EnrolledPerson:
        return self.gallery.people.rename(self._id_of(name), new_name)

    def delete_look(self, name: str, look: str) -> EnrolledPerson:
        """Any but their only one."""
        person = self.gallery.people.named(name)
        for one in person.looks:
            if folded(one.name) == folded(look):
                return self.gallery.people.delete_look(person.id, one.id)
        raise InputError(f"{quoted(person.name)} has no look called {quoted(look)}")

    def merge(self, name: str, *, into: str) -> EnrolledPerson:
        """Move all that one record has to another of the same face, and erase the first."""
        from transom_server.enrolment.enrol import merge

        return merge(self.gallery, self._id_of(into), self._id_of(name))

    def renew(self, name: str, *, consent: str, expires: Expiry = None) -> EnrolledPerson:
        """Record a new consent, which also ends a suspension."""
        given = consent_from(consent, expires)
        return self.gallery.people.renew(self._id_of(name), given)

    def allow(self, camera: str, *names: str) -> None:
        """Put people on a paired camera's list, so that a server marks their events there as allowed."""
        self.gallery.cameras.allow(camera, [self._id_of(name) for name in names])

    def disallow(self, camera: str, *names: str) -> None:
        self.gallery.cameras.disallow(camera, [self._id_of(name) for name in names])

    def forget(self, name: str) -> Erasure:
        """Erase someone for good, also from running servers and streams."""
        return self.gallery.people.erase(self._id_of(name))

    def close(self) -> None:
        self.gallery.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _identifier(self) -> "Identifier":
        """Made when first needed, since it loads every template."""
        from transom.identification import Identifier

        chosen = self._settings
        with self._loading:
            self._loaded = self._loaded or Identifier(
                self.gallery, chosen.method, chosen.stranger_rate, self._progress, chosen.colour_model
            )
        return self._loaded

    def _id_of(self, name: str) -> str:
        return self.gallery.people.named(name).id
