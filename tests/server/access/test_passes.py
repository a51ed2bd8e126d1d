from transom_server.access.passes import Passes


class Door:
    def __init__(self):
        self.passes, self.announced = Passes(), []

    def see(self, track, at_s, distance_mm=800, person_id=None):
        self.passes.see(track, distance_mm, at_s, is_face=True, person_id=person_id)

    def stranger(self, track, at_s, distance_mm=800):
        self.see(track, at_s, distance_mm)
        assert self.passes.hold(track, lambda _: self.announced.append(track), at_s)

    def announced_by(self, now_s):
        self.passes.release_overdue(now_s)
        return self.announced


def test_a_stranger_waits_for_a_pass_but_is_announced_within_three_seconds():
    (door := Door()).stranger(1, 0)
    door.stranger(2, 1)
    door.see(1, 2.5)
    assert door.announced_by(2.5) == []
    assert door.announced_by(3) == [1]
    assert door.announced_by(4) == [1, 2]


def test_a_pass_stands_for_the_nearest_unnamed_visitor_alone_however_often_it_is_shown():
    (door := Door()).see(1, 0, 500, "ada")
    door.stranger(2, 0, 1200)
    door.stranger(3, 0, 700)
    for at_s in (0.2, 0.4):
        door.passes.admit("grace", at_s)
    assert door.announced_by(9) == [2]


def test_a_pass_out_of_view_stands_for_the_next_visitor_if_they_come_at_once():
    (door := Door()).passes.admit("grace", 0)
    door.stranger(1, 2)
    door.stranger(2, 2.5)
    door.passes.admit("bo", 20)
    door.stranger(3, 24)
    assert door.announced_by(30) == [2, 3]


def test_a_pass_does_not_stand_for_the_next_face_on_its_track():
    (door := Door()).stranger(1, 0)
    door.passes.admit("grace", 0.5)
    door.passes.end_visit(1)
    door.stranger(1, 2)
    assert door.announced_by(9) == [1]


def test_no_one_is_left_waiting_when_the_server_stops():
    (door := Door()).stranger(1, 0)
    door.passes.close()
    door.see(2, 1)
    assert (door.announced, door.passes.hold(2, print, 1)) == ([1], False)
