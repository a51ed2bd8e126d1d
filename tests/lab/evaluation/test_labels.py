import pytest

from transom_lab.evaluation.labels import Sorting
from transom_lab.evaluation.samples import Place
from transom_protocol.errors import TransomError, UsageError

FILES = ("zoë/front0.png", "zoë/left0.png", "zoë/left1.png")
INDEX = "file,pose,take\nzoë/front0.png,front,0\nzoë/left0.png,left,0\nzoë/left1.png,left,1\n"


@pytest.fixture
def sort(tmp_path):
    def run(index=None, **choices):
        if index is not None:
            (tmp_path / "index.csv").write_bytes(index if isinstance(index, bytes) else index.encode())
        places = Sorting.parse(**choices).places(tmp_path, {tmp_path / f: Place("zoë", "all") for f in FILES})
        return {file.stem: (place.set, place.visit, place.enrols) for file, place in places.items()}

    return run


def test_globs_choose_enrolment_and_sets_without_an_index(sort):
    assert sort(enrol=["front*"], sets=["second:*1.png", "turned:left*"], visit_by=["path"]) == {
        "front0": ("all", ("front0.png",), True),
        "left0": ("turned", ("left0.png",), False),
        "left1": ("second", ("left1.png",), False),
    }


def test_files_that_neither_enrol_nor_probe_are_passed_over(sort):
    assert list(sort(INDEX, enrol=["front*"], probe=["pose=left,take=1"])) == ["front0", "left1"]


@pytest.mark.parametrize(
    "index",
    [
        INDEX,
        INDEX.replace("ë", "e\u0308").replace(",1", ",1.0"),
        "\ufeff" + INDEX.replace("\n", "\r\n"),
        INDEX.replace(",", ";").replace("/", "\\"),
        INDEX.replace(",", "\t").replace("pose", "Pose "),
        "Our frames\n\n" + INDEX.replace("\nzoë", "\n\n./zoë") + "3 frames in all\n",
        INDEX.replace("take\n", "take\n(name),(degrees),(count)\n"),
        INDEX.replace(",front", ",Front").replace(",left,1", ",LEFT,1"),
        INDEX.replace("take\n", "take\nbob/gone.png,front,0\n"),
    ],
)
def test_an_index_reads_the_same_however_it_was_saved(sort, index):
    assert sort(index, enrol=["pose=front"], set_by="pose", visit_by=["take"]) == {
        "front0": ("front", ("0",), True),
        "left0": ("left", ("0",), False),
        "left1": ("left", ("1",), False),
    }


@pytest.mark.parametrize(
    ("index", "choices", "cause"),
    [
        (None, {"enrol": ["up*"]}, "no file matches 'up\\*'; the first has path=front0.png"),
        (None, {"set_by": "pose"}, "has no index.csv"),
        (INDEX, {"set_by": "light"}, "no 'light' for zoë/front0.png, only file, pose, take"),
        (INDEX.replace("left1", "left2"), {"set_by": "pose"}, "no row for zoë/left1.png"),
        (INDEX + "zoë/left1.png,up,1", {"set_by": "pose"}, "two different rows for zoë/left1.png"),
        (INDEX.encode("utf-16"), {"set_by": "pose"}, "index.csv.*UTF-8"),
    ],
)
def test_a_choice_that_cannot_be_followed_is_refused(sort, index, choices, cause):
    with pytest.raises(TransomError, match=cause):
        sort(index, **choices)


def test_a_set_needs_a_name_and_files():
    with pytest.raises(UsageError, match="NAME:FILES"):
        Sorting.parse(sets=["left*"])
