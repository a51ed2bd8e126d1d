"""Face recognition at doorways from commodity depth cameras.

    with transom.open("data") as site:
        site.enroll("Ada", frames, consent="form 7")
        print(site.identify(other_frames).person)

Each name is loaded when it is first used, so importing this costs nothing and needs no server's packages.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from transom.detection import DetectedFace as DetectedFace
    from transom.detection import detect as detect
    from transom.detection import detect_each as detect_each
    from transom.enrolment import EnrolmentReport as EnrolmentReport
    from transom.frames import Frames as Frames
    from transom.identification import Identification as Identification
    from transom.identification import Verification as Verification
    from transom.identification import VisitOutcome as VisitOutcome
    from transom.remote import connect as connect
    from transom.site import Site as Site
    from transom.site import open as open
    from transom_agent import Frame as Frame
    from transom_agent import Intrinsics as Intrinsics
    from transom_agent import ReadOptions as ReadOptions
    from transom_agent.sources.paths import read_frames as read_frames
    from transom_protocol.errors import InputError as InputError
    from transom_protocol.errors import TransomError as TransomError
    from transom_protocol.errors import UsageError as UsageError
    from transom_server.recognition.evidence.decision import Outcome as Outcome
    from transom_server.storage.errors import Forbidden as Forbidden

_ON_ANY_INSTALL = {
    "Frame": "transom_agent",
    "Frames": "transom.frames",
    "InputError": "transom_protocol.errors",
    "Intrinsics": "transom_agent",
    "Outcome": "transom_server.recognition.evidence.decision",
    "ReadOptions": "transom_agent",
    "TransomError": "transom_protocol.errors",
    "UsageError": "transom_protocol.errors",
    "read_frames": "transom_agent.sources.paths",
}
_MODULES = _ON_ANY_INSTALL | {
    "DetectedFace": "transom.detection",
    "EnrolmentReport": "transom.enrolment",
    "Forbidden": "transom_server.storage.errors",
    "Identification": "transom.identification",
    "Site": "transom.site",
    "Verification": "transom.identification",
    "VisitOutcome": "transom.identification",
    "connect": "transom.remote",
    "detect": "transom.detection",
    "detect_each": "transom.detection",
    "open": "transom.site",
}

if not TYPE_CHECKING:  # Or a type checker would pass any misspelt name.

    def __getattr__(name: str) -> object:
        from transom.host import is_agent_only

        if name not in _MODULES:
            raise AttributeError(f"module 'transom' has no attribute {name!r}")
        if name not in _ON_ANY_INSTALL and is_agent_only():
            raise ImportError(f"transom.{name} needs the full install, and this one is agent-only")
        globals()[name] = getattr(import_module(_MODULES[name]), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES})
