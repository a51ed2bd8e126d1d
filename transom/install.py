"""Whether this is a full install, or an appliance's, which has only the `agent` dependency group."""

from importlib.util import find_spec

SERVER_PACKAGES = ("numba", "sqlalchemy")


def is_agent_only() -> bool:
    return not all(map(find_spec, SERVER_PACKAGES))
