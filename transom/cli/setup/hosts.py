"""Where setup keeps its files and runs its programs: as `Services`, or in one folder for the while."""

import shlex
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from transom.host import is_agent_only
from transom_protocol.errors import UsageError

if TYPE_CHECKING:
    from transom.processes import Process

MARK_FILE = "simulated"
"""In the folder of a simulated door, whose face and badge are public and must never open a real one."""


class Host(Protocol):
    root: Path
    server_data: Path
    agent_data: Path

    def files(self, source: str, *, has_door: bool, serves: bool) -> dict[Path, str]:
        """What it needs outside the data folders."""

    def prepare(self, *, has_door: bool, serves: bool) -> None:
        """Make the data folders, and whoever owns them."""

    def as_agent(self) -> AbstractContextManager[None]: ...

    def as_server(self) -> AbstractContextManager[None]: ...

    def start_server(self, *, afresh: bool) -> None:
        """Unless it runs already, and nothing has changed."""

    def start_agent(self, source: str, *, afresh: bool) -> None: ...

    def check(self) -> None:
        """Raises if what was started has failed."""

    def where_to_look(self) -> str: ...

    def last_words(self, source: str, *, serves: bool) -> str: ...


class OneFolder(ExitStack):
    """The server and the agent are children, and end with the `with`."""

    def __init__(self, data: Path, root: Path = Path("/")) -> None:
        super().__init__()
        self.root, self.server_data, self.agent_data = root, data, data
        self._children: list[Process] = []
        if not is_agent_only():
            from transom.host.local_api import is_serving

            if is_serving(data):
                raise UsageError(f"{data}: a server is running on it; stop that and its agent first")

    def files(self, source: str, *, has_door: bool, serves: bool) -> dict[Path, str]:
        return {}

    def prepare(self, *, has_door: bool, serves: bool) -> None:
        """The folder is made with its first key."""

    def as_agent(self) -> AbstractContextManager[None]:
        return nullcontext()

    as_server = as_agent

    def start_server(self, *, afresh: bool) -> None:
        from transom.processes import ServerProcess

        self._children.append(self.enter_context(ServerProcess(self.server_data)))

    def start_agent(self, source: str, *, afresh: bool) -> None:
        if self._children:  # For a server elsewhere, there is nothing more to do here.
            from transom.processes import Process

            self._children.append(self.enter_context(Process("agent", source, "--data", self.agent_data)))

    def check(self) -> None:
        for child in self._children:
            if child.exit_code is not None:
                child.finish()

    def where_to_look(self) -> str:
        return f"run `transom doctor {self._option}`"

    def last_words(self, source: str, *, serves: bool) -> str:
        programs = ["serve"] * serves + [f"agent {shlex.quote(source)}"]
        lines = "".join(f"\n  transom {program} {self._option}" for program in programs)
        return f"No service was installed. To keep the door running:{lines}"

    @property
    def _option(self) -> str:
        return f"--data {shlex.quote(str(self.agent_data))}"
