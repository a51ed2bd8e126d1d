from transom.processes import Process


def test_a_small_benchmark_counts_its_visitors_and_gives_every_figure(shared):
    model = shared / "data/head-model/ict_head.npz"
    run = Process("bench", "--head-model", model, "--people", "4", "--visits", "1", "--json").finish()
    figures = {figure["what"].strip(): figure["value"] for figure in run.results}
    assert figures.pop("wrong names, to them or to 4 strangers") == 0
    assert 9 <= figures["16 cameras: named, of 12 enrolled visitors"] <= 12
    assert (
        figures["first usable face to name, median"] <= figures["first usable face to name, 95th percentile"]
    )
    assert figures["Badge with the face in view: granted, of 6"] == 6
    assert figures["badge to grant, median"] <= figures["badge to grant, 95th percentile"]
    assert 2 < figures["A depth-only crop at 1 m on the wire, largest"] < 8
    assert min(figures.values()) > 0
