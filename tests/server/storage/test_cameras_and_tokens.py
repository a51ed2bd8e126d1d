import pytest

from tests.galleries import all_bytes
from transom_server.storage.errors import Conflict
from transom_server.storage.tokens import Role


def test_a_camera_has_one_name_and_one_key(gallery):
    camera = gallery.cameras.pair("front", "key 1")
    assert gallery.cameras.pair("Front", "key 1") == camera
    for name, key in [("front", "key 2"), ("back", "key 1")]:
        with pytest.raises(Conflict):
            gallery.cameras.pair(name, key)
    assert gallery.cameras.all() == [camera]


def test_a_token_works_until_it_is_revoked_anywhere(gallery, other):
    secret = gallery.tokens.create("wall panel", Role.READ_ONLY)
    assert other.tokens.verify(secret).role is Role.READ_ONLY
    assert other.tokens.verify(secret[:-1]) is other.tokens.verify("") is None
    with pytest.raises(Conflict):
        gallery.tokens.create("Wall panel", Role.ADMIN)
    gallery.tokens.revoke("wall panel")
    assert other.tokens.verify(secret) is None
    assert gallery.tokens.create_first() is None


def test_a_later_start_needs_no_write_to_learn_that_there_is_a_token(sqlite):
    assert sqlite.tokens.create_first()
    with sqlite.database.writing():
        assert sqlite.tokens.create_first() is None


def test_a_tokens_secret_is_not_stored(sqlite):
    secret = sqlite.tokens.create("wall panel", Role.ADMIN)
    stored = all_bytes(sqlite.folder)
    assert b"wall panel" in stored
    assert secret.encode() not in stored
