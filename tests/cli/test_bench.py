from tests.agent.sources.writers import WRITERS
from tests.recorded import enrolment_frames
from transom.processes import Process

PATIENCE_S = 900
"""It needs over a minute of CPU time, beside the other tests."""


def test_a_small_benchmark_counts_its_visitors_and_gives_every_figure(head_model_file, tmp_path):
    (frames := tmp_path / "frames").mkdir()
    WRITERS["png"](frames, enrolment_frames("sim-a")[:2])
    model = ("--head-model", head_model_file, "--cache", tmp_path)
    sizes = ("--people", "4", "--doors", "3", "--visits", "1")
    run = Process("bench", *model, *sizes, "--frames", frames, "--json").finish(PATIENCE_S)
    figures = {figure["what"].strip(): figure["value"] for figure in run.results}
    assert figures.pop("wrong names, to them or to 1 strangers") == 0
    assert figures["3 busy doors: named, of 2 enrolled visitors"] == 2
    assert 0 <= figures.pop("named within 0.5 s of the first usable face") <= 100
    assert figures["Badge with the face in view: granted, of 6"] == 6
    for doors in (2, 6):
        assert any(what.startswith(f"The same with {doors} other doors busy: granted") for what in figures)
    for prompt_s in (0.15, 0.3):
        assert 0 <= figures.pop(f"granted within {prompt_s} s of the badge") <= 100
    assert figures["badge to grant, median"] <= figures["badge to grant, 95th percentile"]
    assert 2 < figures["A depth-only crop at 1 m on the wire, largest"] < 8
    assert "identify, from a file of frames to its answer" in figures
    assert figures.pop("An idle server's share of a core, with 10 live streams") >= 0
    assert sum(what.startswith("Bulk work") for what in figures) == 4
    assert not any(value for what, value in figures.items() if what.startswith("wrong names"))
    may_be_none = ("valid badges late", "wrong names", "warnings of overload", "of which the server adds")
    assert min(value for what, value in figures.items() if not what.startswith(may_be_none)) > 0
    assert len([*tmp_path.glob("sitting-*")]) == 4
