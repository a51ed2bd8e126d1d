"""The report as one HTML file, with no script and nothing to fetch."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from transom_lab.evaluation.choices import Measure
from transom_lab.evaluation.plots import door_plots, rank1_plots
from transom_lab.evaluation.report import Report
from transom_lab.evaluation.sections import SIMULATED, sections


def page(report: Report) -> str:
    ranks = {name: figures.rank1 for name, figures in report.methods.items() if figures.rank1}
    doors = {name: figures.door for name, figures in report.methods.items() if figures.door}
    plots = {Measure.RANK1: ranks and rank1_plots(ranks), Measure.DOOR: doors and door_plots(doors)}
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return templates.get_template("page.html").render(
        report=report, sections=sections(report), plots=plots, simulated=SIMULATED
    )
