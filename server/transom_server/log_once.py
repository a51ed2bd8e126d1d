"""The name by which `service.py` and `ingest/` import it."""

from transom_protocol.log_once import LogOnce

__all__ = ["LogOnce"]
