import pytest

from tests.galleries import add, recognised, visit
from transom_server.storage.errors import NotFound


def test_a_replacement_camera_takes_over_the_door(gallery):
    ada = add(gallery, "Ada")
    gallery.cameras.pair("front", "key 1")
    gallery.cameras.allow("front", [ada.id])
    assert gallery.cameras.revoke("front").revoked
    assert not visit(gallery, recognised(ada)).allowed
    new = gallery.cameras.pair("front", "key 2")
    assert (new.revoked, new.public_key, new.allowed) == (False, "key 2", {ada.id})


def test_only_those_on_a_cameras_list_are_allowed(gallery):
    ada, bo = add(gallery, "Ada"), add(gallery, "Bo")
    gallery.cameras.pair("front", "key 1")
    gallery.cameras.pair("back", "key 2")
    gallery.cameras.allow("front", [ada.id])
    assert visit(gallery, recognised(ada), "front").allowed
    assert not visit(gallery, recognised(bo), "front").allowed
    assert not visit(gallery, recognised(ada), "back").allowed
    gallery.cameras.disallow("front", [ada.id])
    assert not visit(gallery, recognised(ada), "front").allowed
    with pytest.raises(NotFound):
        gallery.cameras.allow("front", ["nobody"])
