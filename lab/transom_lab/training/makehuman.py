"""Bakes the simulator's second head model from MakeHuman's base mesh and targets, which are CC0."""

from itertools import product
from pathlib import Path

import numpy as np

from transom_lab.simulator.makehuman import AGES, ANCESTRIES, SEXES, UNITS_PER_MM
from transom_protocol.arrays import Floats
from transom_protocol.errors import InputError

BODY_VERTICES = 13380
"""The rest of the base mesh is scaffolding for clothes and joints."""
BELOW_NOSE_MM = 150
FEATURES = ("head", "forehead", "eyebrows", "eyes", "nose", "cheek", "mouth", "chin")
OPPOSITES = (
    ("incr", "decr"), ("up", "down"), ("forward", "backward"), ("out", "in"), ("convex", "concave"),
    ("uncompress", "compress"),
)  # fmt: skip
NOT_IDENTITY = ("head-trans", "head-angle", "head-age", "head-back", "nose-trans-out", "mouth-trans-out")
"""These move the whole head, repeat the ages, or push a feature to one side."""


def bake_makehuman(folder: Path, path: Path) -> None:
    """`folder` holds `3dobjs/base.obj` and `targets/`, as MPFB 2 and anny's `data/mpfb2` do."""
    try:
        rows = [line.split() for line in (folder / "3dobjs/base.obj").read_text().splitlines()]
    except OSError as error:
        raise InputError(f"{folder}: not MakeHuman's data ({error})") from error
    base = _in_face_axes(np.array([row[1:] for row in rows if row[:1] == ["v"]], np.float32))
    quads = np.array([[int(c.partition("/")[0]) - 1 for c in row[1:]] for row in rows if row[:1] == ["f"]])
    body = base[:BODY_VERTICES]
    nose = int(np.where(body[:, 1] < body[:, 1].min() + 200, body[:, 2], np.inf).argmin())
    head = np.flatnonzero(body[:, 1] < body[nose, 1] + BELOW_NOSE_MM)

    def target(name: str) -> Floats:
        moved = np.zeros_like(base)
        for side in (name, name.replace("/l-", "/r-")):
            table = np.loadtxt(folder / f"targets/{side}.target.gz", ndmin=2)
            moved[table[:, 0].astype(int)] = _in_face_axes(table[:, 1:])
        return moved

    kinds = np.array(
        [base + target(f"macrodetails/{'-'.join(kind)}") for kind in product(ANCESTRIES, SEXES, AGES)]
    )
    sliders = {name: (target(name) - target(other)) / 2 for name, other in _opposites(folder / "targets")}
    np.savez_compressed(
        path,
        allow_pickle=False,
        quads=np.searchsorted(head, quads[np.isin(quads, head).all(axis=1)]).astype(np.int16),
        kinds=np.rint((kinds[:, head] - kinds[:, nose, None]) * UNITS_PER_MM).astype(np.int16),
        sliders=np.rint(np.array(list(sliders.values()))[:, head] * UNITS_PER_MM).astype(np.int16),
        slider_names=np.array(list(sliders)),
    )


def _opposites(targets: Path) -> list[tuple[str, str]]:
    """The pairs of targets that are the ends of one slider. The left side's stand for both."""
    names = [
        f"{feature}/{file.name.removesuffix('.target.gz')}"
        for feature in FEATURES
        for file in sorted((targets / feature).glob("*.target.gz"))
        if not file.name.startswith(("r-", *NOT_IDENTITY))
    ]
    return [
        (name, name.removesuffix(more) + less)
        for name, (more, less) in product(names, OPPOSITES)
        if name.endswith(f"-{more}")
    ]


def _in_face_axes(decimetres: Floats) -> Floats:
    return decimetres * np.array([100, -100, -100], np.float32)
