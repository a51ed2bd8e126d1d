"""USC ICT's morphable head, read from a packed file or an ICT-FaceKit checkout."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from transom_lab.simulator.makehuman import MakeHuman
from transom_protocol.arrays import Floats, Indices
from transom_protocol.errors import InputError

# Vertex numbers, from ICT-FaceKit's README.
NOSE_TIP = 4857
FACE = slice(0, 9409)
SPARSE_FACE = slice(0, 6706, 4)
"""Every fourth vertex from brow to chin."""
SKIN = slice(0, 11248)
EYEBALLS = slice(14062, None)
CHECKOUT_PARTS = np.r_[0:14062, 21451:22221, 23021:23791]
"""Skin, mouth and eye sockets, and the two scleras: what the packed file keeps."""

MODE_RIDGE_MM2 = 10
"""Keeps the modes from straining after detail that no camera resolves."""
SKULL_CENTRE_MM = np.array([0, -35, 110], np.float32)


@dataclass(frozen=True, eq=False)
class HeadModel:
    """In the face frame. A head is the mean plus a weighted sum of identity and expression shapes."""

    mean_mm: Floats
    triangles: Indices
    identity_mm: Floats
    """Modes × vertices × 3; weights are standard normal."""
    expressions_mm: dict[str, Floats]
    """Weights run from 0 to 1."""

    @cached_property
    def outward(self) -> Floats:
        """Unit vectors from the middle of the skull to each vertex."""
        return _outward(self.mean_mm)

    @cached_property
    def makehuman(self) -> MakeHuman:
        is_skin = np.arange(len(self.mean_mm)) < SKIN.stop
        return MakeHuman.over(self.mean_mm, is_skin & (self.mean_mm[:, 1] < 125))

    def in_modes(self, change_mm: Floats) -> tuple[Floats, Floats]:
        """The identity weights that best show a change to the face, and what they leave of it."""
        weights = self._mode_reader @ change_mm[SPARSE_FACE].ravel()
        return weights, change_mm - np.tensordot(weights, self.identity_mm, 1)

    @cached_property
    def _mode_reader(self) -> Floats:
        """A camera sees neither the skin sliding along itself nor the whole head moving, so nor does this."""
        corners, normals = self.mean_mm[self.triangles], np.zeros_like(self.mean_mm)
        sides = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        np.add.at(normals, self.triangles, sides[:, None])
        normals = normals[SPARSE_FACE]
        areas = np.linalg.norm(normals, axis=1, keepdims=True)
        normals /= np.sqrt(areas * areas.mean())  # Squared, this weighs each vertex by its area.
        rigid, _ = np.linalg.qr(np.hstack([normals, np.cross(self.mean_mm[SPARSE_FACE], normals)]))
        modes = (self.identity_mm[:, SPARSE_FACE] * normals).sum(axis=2)
        modes -= modes @ rigid @ rigid.T
        of_relief = np.linalg.solve(modes @ modes.T + MODE_RIDGE_MM2 * np.eye(len(modes)), modes)
        return (of_relief[..., None] * normals).reshape(len(modes), -1).astype(np.float32)


def load_head_model(path: Path) -> HeadModel:
    try:
        mean, triangles, identity, expressions = _read_checkout(path) if path.is_dir() else _read_packed(path)
        to_face_axes = np.array([1, -1, -1], np.float32)  # The model has y up and z out of the face.
        mean_mm = (mean - mean[NOSE_TIP]) * to_face_axes
    except (OSError, ValueError, LookupError, BadZipFile) as error:
        raise InputError(f"{path}: not a packed head model or an ICT-FaceKit checkout ({error})") from error
    return HeadModel(
        mean_mm,
        triangles.astype(np.int32),
        np.concatenate([identity * to_face_axes, _extra_identity(mean_mm)]),
        {name: shape * to_face_axes for name, shape in expressions.items()},
    )


def _extra_identity(mean_mm: Floats) -> Floats:
    """Modes for what a hundred scanned ones leave out: overall proportions, and local fullness.

    Without them a network learns that any shape outside the model's span is noise.
    """
    rng = np.random.default_rng(0)
    from_centre = mean_mm - SKULL_CENTRE_MM
    modes = [from_centre * stretch for stretch in (*np.eye(3) * 0.015, 0.02)]
    outward = _outward(mean_mm)
    mirrored = mean_mm.copy()
    mirrored[:, 0] = np.abs(mirrored[:, 0])
    front = mirrored[FACE][(mean_mm[FACE, 2] < 95) & (np.abs(mean_mm[FACE, 1]) < 90)]
    for spacing_mm, height_mm, symmetric in ((15, 0.65, True), (32, 0.9, True), (45, 0.45, False)):
        vertices = mirrored if symmetric else mean_mm
        sites = front if symmetric else np.concatenate([front, front * (-1, 1, 1)])
        for centre in _spread(rng.permutation(sites), spacing_mm):
            bump = np.exp(-((vertices - centre) ** 2).sum(axis=1) / (2 * (0.6 * spacing_mm) ** 2))
            modes.append(height_mm * bump[:, None] * outward)
    return np.array(modes, np.float32)


def _outward(mean_mm: Floats) -> Floats:
    rays: Floats = mean_mm - SKULL_CENTRE_MM
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    return rays


def _spread(points_mm: Floats, spacing_mm: float) -> list[Floats]:
    chosen = []
    while len(points_mm):
        chosen.append(points_mm[0])
        points_mm = points_mm[np.linalg.norm(points_mm - points_mm[0], axis=1) > spacing_mm]
    return chosen


def _read_packed(path: Path) -> tuple[Floats, Indices, Floats, dict[str, Floats]]:
    with np.load(path) as packed:
        expressions = dict(zip(packed["expression_names"].tolist(), packed["expression"], strict=True))
        return packed["mean"], packed["triangles"], packed["identity"], expressions


def _read_checkout(path: Path) -> tuple[Floats, Indices, Floats, dict[str, Floats]]:
    folder = path / "FaceXModel" if (path / "FaceXModel").is_dir() else path
    neutral = folder / "generic_neutral_mesh.obj"
    mean = _obj_vertices_mm(neutral)
    shapes: dict[str, Floats] = {
        obj.stem: _obj_vertices_mm(obj) - mean for obj in sorted(folder.glob("*.obj")) if obj != neutral
    }
    identity = np.stack([shapes.pop(name) for name in list(shapes) if name.startswith("identity")])
    renumbered = {old: new for new, old in enumerate(CHECKOUT_PARTS.tolist())}
    triangles = []
    for corners in _obj_rows(neutral, "f"):
        polygon = [renumbered.get(int(corner.partition("/")[0]) - 1) for corner in corners]
        if None not in polygon:
            triangles += [(polygon[0], *polygon[i : i + 2]) for i in range(1, len(polygon) - 1)]
    return mean, np.array(triangles), identity, shapes


def _obj_vertices_mm(path: Path) -> Floats:
    centimetres = np.array([row[:3] for row in _obj_rows(path, "v")], np.float32)
    return centimetres[CHECKOUT_PARTS] * 10


def _obj_rows(path: Path, kind: str) -> list[list[str]]:
    rows = (line.split() for line in path.read_text(encoding="utf-8-sig").splitlines())
    return [row[1:] for row in rows if row[:1] == [kind]]
