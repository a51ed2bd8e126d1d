"""The report's plots, as SVG to set inside its page."""

from collections.abc import Sequence
from io import StringIO

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from transom_lab.evaluation.door import DoorResult
from transom_lab.evaluation.ranking import Rank1
from transom_lab.evaluation.rates import Rate
from transom_protocol.arrays import Floats

KINDS = {"All frames": "frames", "Frontal": "frontal", "Turned": "turned", "Visits": "visits"}


def rank1_plots(results: dict[str, Rank1]) -> dict[str, str]:
    """By caption."""
    axes = _axes(9, 1.2 + 0.6 * len(results), xlabel="Right person first", xlim=(0, 1.01))
    for place, (label, kind) in enumerate(KINDS.items()):
        shares, errors = _shares([getattr(result, kind) for result in results.values()])
        axes.errorbar(shares, np.arange(len(results)) + (place - 1.5) / 6, xerr=errors, fmt="o", label=label)
    axes.set_yticks(range(len(results)), list(results))
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return {"Rank-1, with 95% intervals": _svg(axes)}


def door_plots(doors: dict[str, DoorResult]) -> dict[str, str]:
    """None unless both enrolled people and strangers came."""
    if not all(door.chosen.missed and door.chosen.strangers_named for door in doors.values()):
        return {}
    trade = _axes(4.5, 3.4, xlabel="Strangers named", ylabel="Missed")
    setting = _axes(4.5, 3.4, xlabel="The setting --stranger-rate", ylabel="Visits", xscale="log")
    for number, (name, door) in enumerate(doors.items()):
        colour, points = f"C{number}", [*door.curve, door.chosen]
        rates = [point.stranger_rate for point in points]
        named, named_errors = _shares([point.strangers_named for point in points])
        missed, missed_errors = _shares([point.missed for point in points])
        trade.plot(named[:-1], missed[:-1], colour, label=name)
        trade.errorbar(named[-1], missed[-1], missed_errors[:, -1:], named_errors[:, -1:], f"o{colour}")
        setting.plot(rates[:-1], missed[:-1], colour, label=name)
        setting.plot(rates[:-1], named[:-1], f"--{colour}", rates[-1], missed[-1], f"o{colour}")
    for axis in (trade.xaxis, trade.yaxis, setting.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return {
        "The trade-off, with a dot at the chosen setting": _svg(trade),
        "Missed (solid) and strangers named (dashed)": _svg(setting),
    }


def _shares(rates: Sequence[Rate | None]) -> tuple[Floats, Floats]:
    """With how far their intervals reach below and above."""
    low, share, high = np.array([(r.low, r.share, r.high) if r else (np.nan,) * 3 for r in rates]).T
    return share, np.array([share - low, high - share])


def _axes(width_in: float, height_in: float, **settings: object) -> Axes:
    axes = Figure((width_in, height_in), layout="constrained").add_subplot(frame_on=False, **settings)
    axes.grid(color="grey", alpha=0.25)
    axes.tick_params(which="both", length=0)
    return axes


def _svg(axes: Axes) -> str:
    """Text stays text, so that the page can colour it for its theme."""
    figure, drawing = axes.get_figure(root=True), StringIO()
    assert figure
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(drawing, format="svg", transparent=True)
    return drawing.getvalue()[drawing.getvalue().index("<svg") :]
