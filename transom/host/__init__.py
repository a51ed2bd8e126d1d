"""What makes a computer a camera's host or a server's: its install, settings, keys and addresses."""

from importlib.util import find_spec

SERVER_PACKAGES = ("numba", "sqlalchemy")


def is_agent_only() -> bool:
    """An appliance has only the `agent` dependency group."""
    return not all(map(find_spec, SERVER_PACKAGES))
