"""Alembic's scripts. Imported only when a gallery is new or out of date."""
