"""The finder network's input: part of a frame, resampled so that a head always has one size."""

from dataclasses import dataclass

import numpy as np

from transom_agent.frame import Frame
from transom_protocol.arrays import Floats, Indices

CELL_MM = 6.0
"""A nose is then six cells wide, and a head with its shoulders fits in 64."""
BACKGROUND_MM = 330
"""Whatever is this far behind the window reads as empty, so that a wall looks like no wall."""
SLOPE_SCALE_MM = 14
"""A slope of about 50° over two cells reads as 1, so a face's own slopes are not squashed."""


@dataclass(frozen=True)
class Window:
    """A grid whose cells are `CELL_MM` wide at `distance_mm`. Its first cell is at pixel (left, top)."""

    distance_mm: float
    left: float
    top: float
    rows: int
    columns: int

    def pitch_px(self, frame: Frame) -> tuple[float, float]:
        """The distance between cells, across and down."""
        camera = frame.intrinsics
        return CELL_MM * camera.fx / self.distance_mm, CELL_MM * camera.fy / self.distance_mm


def window_around(frame: Frame, point_mm: tuple[float, float, float], cells: int) -> Window:
    camera, (x, y, z) = frame.intrinsics, point_mm
    reach_mm = CELL_MM * cells / 2
    left, top = camera.cx + camera.fx * (x - reach_mm) / z, camera.cy + camera.fy * (y - reach_mm) / z
    return Window(z, left, top, cells, cells)


def features(frame: Frame, window: Window) -> Floats:
    """3 × rows × columns: the squashed slope across and down, and whether there is a reading."""
    camera, (height, width) = frame.intrinsics, frame.depth_mm.shape
    across, down = window.pitch_px(frame)
    u, x = _samples(window.left, across, window.columns, camera.cx, camera.fx)
    v, y = _samples(window.top, down, window.rows, camera.cy, camera.fy)
    (left, right), (top, bottom) = u.searchsorted((0, width)), v.searchsorted((0, height))
    depth = np.zeros((len(v), len(u)), np.float32)
    depth[top:bottom, left:right] = frame.depth_mm.take(v[top:bottom], axis=0).take(u[left:right], axis=1)
    seen = (depth > 0) & (depth < window.distance_mm + BACKGROUND_MM)

    # Distance along the ray, unlike depth, gives a head the same slopes anywhere in the image.
    distance = depth * np.sqrt(1 + x * x + (y * y)[:, None]) / SLOPE_SCALE_MM
    planes = np.empty((3, window.rows, window.columns), np.float32)
    np.multiply(distance[1:-1, 2:] - distance[1:-1, :-2], seen[1:-1, 2:] & seen[1:-1, :-2], out=planes[0])
    np.multiply(distance[2:, 1:-1] - distance[:-2, 1:-1], seen[2:, 1:-1] & seen[:-2, 1:-1], out=planes[1])
    np.tanh(planes[:2], out=planes[:2])
    planes[2] = seen[1:-1, 1:-1]
    return planes


def _samples(first: float, pitch: float, cells: int, centre: float, focal: float) -> tuple[Indices, Floats]:
    """Along one axis, with a cell more at each end: the nearest pixels, and the slopes of their rays."""
    pixels = np.rint(first + pitch * np.arange(-1.0, cells + 1))
    return pixels.astype(np.intp), ((pixels - centre) / focal).astype(np.float32)
