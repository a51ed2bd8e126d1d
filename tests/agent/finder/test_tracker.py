from hypothesis import given
from hypothesis import strategies as st

from transom_agent.finder.head import Head
from transom_agent.finder.tracker import GAP_S, MAX_HEADS, SEARCH_EVERY_S, Tracker
from transom_protocol.pose import HeadPose

FRAME_S = 1 / 30


def head(x=0.0, z=1000.0, score=0.9):
    return Head(HeadPose((x, 0.0, z)), score)


def within_1200_mm(head):
    return head.pose.nose_mm[2] <= 1200


def tracks_of(frames):
    """The heads of each track, in the order in which the tracks started."""
    tracker, tracks = Tracker(within_1200_mm), {}
    for number, heads in enumerate(frames):
        for track, seen in tracker.update(heads, number * FRAME_S).seen.items():
            tracks.setdefault(track, []).append(seen)
    return list(tracks.values())


def test_two_people_walking_up_keep_their_tracks_in_whatever_order_they_are_found():
    left, right = ([head(x, z) for z in range(1200, 600, -30)] for x in (-120, 120))
    frames = [pair if number % 2 else pair[::-1] for number, pair in enumerate(zip(left, right, strict=True))]
    assert tracks_of(frames) == [right, left]


def test_a_jump_in_place_opens_a_new_track():
    assert tracks_of([[head(0)], [head(300)]]) == [[head(0)], [head(300)]]


def test_a_blink_keeps_the_track_and_a_gap_ends_it():
    assert len(tracks_of([[head()], *[[]] * 10, [head()]])) == 1
    assert len(tracks_of([[head()], *[[]] * 30, [head()]])) == 2


def test_a_clock_that_jumps_back_ends_the_track():
    tracker = Tracker(within_1200_mm)
    tracker.update([head()], 100.0)
    changes = tracker.update([head()], 3.0)
    assert (changes.ended, changes.started) == ([0], [1])


def test_a_flicker_of_a_faceless_head_opens_nothing_but_a_passing_one_does():
    back = head(score=0)
    assert tracks_of([[back], *[[]] * 30, [back], [back]]) == []
    assert tracks_of([[back]] * 5) == [[back] * 3]


def test_a_head_has_a_track_only_while_it_is_in_the_zone():
    walk = [1300, 1250, 1200, 1150, 1250, *[1300] * 30, 1200]
    assert tracks_of([[head(z=z)] for z in walk]) == [[head(z=1200), head(z=1150)], [head(z=1200)]]


def test_the_whole_frame_is_searched_now_and_then_and_whenever_no_one_is_in_it():
    tracker = Tracker(within_1200_mm)
    assert tracker.to_follow(0) == []
    tracker.update([head()], 0)
    assert tracker.to_follow(FRAME_S) == [head()]
    tracker.update([head(9)], FRAME_S, searched=False)
    assert tracker.to_follow(2 * FRAME_S) == [head(9)]
    assert tracker.to_follow(SEARCH_EVERY_S) == []
    tracker.update([], 2 * FRAME_S)
    assert tracker.to_follow(3 * FRAME_S) == []


heads = st.builds(head, st.integers(-2000, 2000), st.integers(500, 1500), st.sampled_from([0, 0.5, 0.9]))


@given(st.lists(st.tuples(st.sampled_from([0, FRAME_S, 0.3, 2 * GAP_S]), st.lists(heads, max_size=12))))
def test_every_track_starts_once_is_seen_only_in_the_zone_while_open_and_ends_once(frames):
    tracker, time_s, open_tracks, ever = Tracker(within_1200_mm), 0.0, set(), set()
    for step_s, found in frames:
        time_s += step_s
        changes = tracker.update(found, time_s)
        for track in changes.ended:
            open_tracks.remove(track)
        assert ever.isdisjoint(changes.started)
        ever.update(changes.started)
        open_tracks.update(changes.started)
        assert set(changes.started) <= set(changes.seen) <= open_tracks
        assert len(set(changes.seen.values())) == len(changes.seen)
        assert all(seen in found and within_1200_mm(seen) for seen in changes.seen.values())
        assert len(open_tracks) <= MAX_HEADS
    assert sorted(tracker.finish().ended) == sorted(open_tracks)
