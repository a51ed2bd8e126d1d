"""The example in docs/testing.md."""

from transom.testing import RECORDINGS, paired_server, server_toml  # noqa: F401


def test_only_the_enrolled_are_named(paired_server):  # noqa: F811
    ada = RECORDINGS / "enrol" / "sim-a.mcap"
    paired_server.enroll("Ada", ada)
    assert [visit["person"] for visit in paired_server.replay(ada)] == ["Ada"]

    paired_server.forget("Ada")
    assert [visit["outcome"] for visit in paired_server.replay(ada)] == ["unknown"]
