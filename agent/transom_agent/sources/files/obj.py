"""Wavefront OBJ. Only the vertices are read, with their colours if they have any."""

import re
from pathlib import Path

import numpy as np

from transom_agent.frame import Frame
from transom_agent.sources.files.cloud import frame_from_cloud
from transom_agent.sources.files.points import cloud_from_fields
from transom_agent.sources.limits import check_points, read_bytes
from transom_agent.sources.options import ReadOptions

VERTEX = re.compile(r"(?<![^\r\n])[ \t]*v[ \t]+([^#\r\n]*)")


def read(path: Path, options: ReadOptions) -> Frame:
    vertices = VERTEX.findall(read_bytes(path).decode("utf-8-sig", "replace"))
    check_points(len(vertices))
    if not vertices or not vertices[0].strip():
        raise ValueError("not a Wavefront OBJ file: it has no line `v X Y Z`")
    names = "xyzrgb" if len(vertices[0].split()) >= 6 else "xyz"  # A fourth number alone is a weight.
    try:
        table = np.loadtxt(vertices, usecols=range(len(names)), ndmin=2)
    except ValueError as error:
        raise ValueError(f"a vertex is not {len(names)} plain numbers: {error}") from error
    return frame_from_cloud(cloud_from_fields(dict(zip(names, table.T, strict=True))), options)
