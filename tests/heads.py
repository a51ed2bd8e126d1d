"""A head model made from what Transom ships, which stands in for ICT's.

Its mean is the gate's generic face on a plain skull and neck, and people differ by MakeHuman's sliders.
"""

import numpy as np
from scipy.interpolate import RegularGridInterpolator

from transom_lab.simulator.head_model import NOSE_TIP, SPARSE_FACE, HeadModel
from transom_lab.simulator.makehuman import AGES
from transom_lab.simulator.mesh import sheet
from transom_lab.simulator.person import NOSE_BRIDGE
from transom_lab.simulator.wardrobe import ramp
from transom_server.recognition.gate import chart
from transom_server.recognition.gate.generic_face import generic_face

ROWS, COLUMNS = 76, 148
"""As many vertices as ICT's skin has."""
SPREAD_MM = 4.7
"""How far a vertex of someone's face lies from the mean's, as a root mean square. This is ICT's."""
LANDMARKS_MM = {NOSE_TIP: (0, 0, 0), NOSE_BRIDGE: (0, -33, 23)}
SKULL_AND_NECK_MM = (((0, -35, 118), (78, 105, 100)), ((0, 70, 135), (58, 150, 60)))
"""The centres and radii of two ellipsoids."""
EXPRESSIONS_MM = {
    "jawOpen": ((0, 80, 25), 28, (0, 18, 8)),
    "mouthSmile": ((28, 36, 25), 14, (6, -6, 5)),
    "mouthPucker": ((0, 38, 12), 14, (0, 0, -6)),
    "cheekPuff": ((45, 25, 35), 18, (4, 0, -4)),
    "browInnerUp": ((15, -58, 20), 16, (0, -5, 0)),
    "browDown": ((30, -55, 22), 16, (0, 4, -1)),
}
"""On the face's right half: where the skin moves, how far around that, and by how much."""


def write_head_model(path):
    """Packed, as `load_head_model` reads it."""
    mean_mm, triangles = _mean_head()
    makehuman = HeadModel(mean_mm, triangles, np.zeros(0), {}).makehuman
    young_adults_mm = makehuman.kinds_mm[:, :, list(AGES).index("young")].reshape(-1, *mean_mm.shape)
    modes_mm = np.concatenate([makehuman.sliders_mm, young_adults_mm / 2], dtype=np.float32)
    modes_mm -= modes_mm[:, SPARSE_FACE].mean(axis=1, keepdims=True)
    modes_mm *= SPREAD_MM / np.sqrt((modes_mm[:, SPARSE_FACE] ** 2).sum(axis=(0, 2)).mean())
    y_up = np.array([1, -1, -1], np.float32)
    np.savez(
        path,
        mean=mean_mm * y_up,
        triangles=triangles,
        identity=modes_mm * y_up,
        expression=np.array([_moved(mean_mm, *each) for each in EXPRESSIONS_MM.values()], np.float32) * y_up,
        expression_names=[*EXPRESSIONS_MM],
    )
    return path


def _mean_head():
    """The simulator knows ICT's vertices by number: the face comes first, and has two landmarks."""
    down, around = np.meshgrid(_angles(ROWS, 0.5 * np.pi), _angles(COLUMNS, np.pi), indexing="ij")
    rays = np.dstack([np.sin(around) * np.cos(down), np.sin(down), -np.cos(around) * np.cos(down)])
    radius_mm = np.max([_exit_mm(rays, *ellipsoid) for ellipsoid in SKULL_AND_NECK_MM], axis=0)
    is_face = ramp(np.abs(around), 1.9, 1.4) * ramp(np.abs(down), 1.25, 1.0)
    radius_mm += is_face * (_face_radius_mm(down, around) - radius_mm)
    head = sheet(chart.CENTRE_MM + radius_mm[..., None] * rays, (0, 0, 0, 0))

    order = np.linalg.norm(head.vertices_mm, axis=1).argsort()
    for number, place_mm in LANDMARKS_MM.items():
        nearest = np.linalg.norm(head.vertices_mm[order] - place_mm, axis=1).argmin()
        order[[number, nearest]] = order[[nearest, number]]
    return head.vertices_mm[order].astype(np.float32), order.argsort()[head.triangles]


def _angles(count, widest_rad):
    """Closest around the nose."""
    even = np.linspace(-1, 1, count)
    return widest_rad * (0.4 * even + 0.6 * even**3)


def _exit_mm(rays, centre_mm, radii_mm):
    """How far from the chart's centre each ray leaves an ellipsoid."""
    start, step = np.subtract(chart.CENTRE_MM, centre_mm) / radii_mm, rays / radii_mm
    a, b, c = (step**2).sum(axis=2), step @ start, start @ start - 1
    return (np.sqrt(b**2 - a * c) - b) / a


def _face_radius_mm(down, around):
    x, y, z = chart.directions().transpose(2, 0, 1)
    axes = np.arcsin(y[:, 0]), np.arctan2(x[0], -z[0])
    inside = [np.clip(angle, axis[0], axis[-1]) for angle, axis in zip((down, around), axes, strict=True)]
    return RegularGridInterpolator(axes, generic_face().radius_mm.astype(float))(tuple(inside))


def _moved(mean_mm, centre_mm, reach_mm, move_mm):
    sides = np.where(mean_mm[:, :1] < 0, (-1, 1, 1), 1)
    share = np.exp(-((mean_mm * sides - centre_mm) ** 2).sum(axis=1, keepdims=True) / (2 * reach_mm**2))
    return share * sides * move_mm
