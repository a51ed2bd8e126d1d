"""Saves frames as other programs do. Each writer fills an empty folder and returns the path to read."""

import json
import struct

import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.agent.sources.ros_bags import ros_bag
from transom_agent.frame import Frame
from transom_agent.sources.files.recording import write_recording
from transom_agent.sources.units import FOCAL_PX, MILLIMETRES_BY_RAW, NO_READING
from transom_protocol.camera import Intrinsics

KINECT = Intrinsics(FOCAL_PX, FOCAL_PX, 319.5, 239.5)


def dome(rows=96, columns=128, focal_px=300.0, distance_mm=800):
    """An egg with a nose and one raised brow, so that a flip shows, in front of nothing."""
    intrinsics = Intrinsics(focal_px, focal_px, (columns - 1) / 2, (rows - 1) / 2)
    x, y, _ = np.moveaxis(intrinsics.unproject(np.full((rows, columns), float(distance_mm))), 2, 0)
    inside = 1 - (x / 80) ** 2 - (y / 105) ** 2
    bumps = 20 * np.exp(-(x**2 + y**2) / 400) + 12 * np.exp(-((x - 30) ** 2 + (y + 45) ** 2) / 300)
    depth_mm = np.where(inside > 0.1, distance_mm - 70 * np.sqrt(inside.clip(0)) - bumps, 0)
    colour = np.dstack([128 + x.clip(-100, 100), 128 + y.clip(-100, 100), np.full_like(x, 40)])
    return Frame(depth_mm.round().astype(np.uint16), intrinsics, 0.0, colour.astype(np.uint8), True)


def points_of(frame):
    """The readings in millimetres, and their colours."""
    seen = frame.depth_mm > 0
    return frame.intrinsics.unproject(frame.depth_mm)[seen].astype(float), _colour(frame)[seen]


def camera_json(folder, frame, **more):
    lens = {name: float(getattr(frame.intrinsics, name)) for name in ("fx", "fy", "cx", "cy")}
    (folder / "camera.json").write_text(json.dumps(lens | {"colour_registered": True} | more))


def images(suffix):
    def write(folder, frames):
        camera_json(folder, frames[0])
        for number, frame in enumerate(frames):
            Image.fromarray(frame.depth_mm).save(folder / f"{number}_depth{suffix}")
            Image.fromarray(_colour(frame)).save(folder / f"{number}_rgb.png")
        return folder

    return write


def tum(folder, frames):
    camera_json(folder, frames[0], depth_unit_mm=0.2)
    (folder / "depth").mkdir()
    (folder / "rgb").mkdir()
    (folder / "depth.txt").write_text("# depth maps\n")
    (folder / "groundtruth.txt").write_text("1305031102.1753 1.3 0.6 1.6 0.6 0.6 -0.2 -0.3\n" * 50)
    for number, frame in enumerate(frames):
        time_s = 1305031102.16 + number / 30
        Image.fromarray(frame.depth_mm * 5).save(folder / f"depth/{time_s:.6f}.png")
        Image.fromarray(_colour(frame)).save(folder / f"rgb/{time_s + 0.011:.6f}.png")
    return folder


def npy(folder, frames):
    camera_json(folder, frames[0])
    for number, frame in enumerate(frames):
        np.save(
            folder / f"{number}.npy", np.where(frame.depth_mm, frame.depth_mm / 1000, np.nan).astype("f4")
        )
    return folder


def biwi(folder, frames):
    k = frames[0].intrinsics
    matrix = f"{k.fx} 0 {k.cx} \n0 {k.fy} {k.cy} \n0 0 1 \n"
    (folder / "depth.cal").write_text(f"{matrix}\n0 0 0 0 \n\n1 0 0 \n0 1 0 \n0 0 1 \n\n0 0 0 \n\n640 480\n")
    for number, frame in enumerate(frames):
        flat = frame.depth_mm.ravel()
        data = struct.pack("<ii", *frame.depth_mm.shape[::-1])
        for run in np.split(flat, np.flatnonzero((flat[1:] == 0) & (flat[:-1] > 0)) + 1):
            full = run[run > 0]
            data += struct.pack("<ii", len(run) - len(full), len(full)) + full.astype("<u2").tobytes()
        (folder / f"frame_{number:05d}_depth.bin").write_bytes(data)
        (folder / f"frame_{number:05d}_pose.bin").write_bytes(struct.pack("<6f", 12.5, 8.1, 900, 1, 2, 3))
        (folder / f"frame_{number:05d}_pose.txt").write_text("1 0 0\n0 1 0\n0 0 1\n\n12.5 8.1 900\n")
    return folder


def as_kinect(frame):
    """The frame as a Kinect v1 in the same place would have seen it, by nearest pixel."""
    rows, columns = frame.depth_mm.shape
    u, v = np.moveaxis(
        frame.intrinsics.project(KINECT.unproject(np.ones((480, 640)))).round().astype(int), 2, 0
    )
    inside = (u >= 0) & (u < columns) & (v >= 0) & (v < rows)
    v, u = v.clip(0, rows - 1), u.clip(0, columns - 1)
    return Frame(frame.depth_mm[v, u] * inside, KINECT, frame.time_s, _colour(frame)[v, u])


def fakenect(folder, frames, repeats=1):
    levels = MILLIMETRES_BY_RAW[MILLIMETRES_BY_RAW > 0].astype(float)
    contents = []
    for frame in map(as_kinect, frames):
        raw = np.where(
            frame.depth_mm, np.searchsorted((levels[1:] + levels[:-1]) / 2, frame.depth_mm), NO_READING
        )
        depth = b"P5 640 480 65535\n" + raw.astype("<u2").tobytes()
        contents.append({"r.ppm": b"P6 640 480 255\n" + frame.colour.tobytes(), "d.pgm": depth})
    names = []
    for number in range(repeats * len(frames)):
        for kind, data in contents[number % len(frames)].items():
            names.append(f"{kind[0]}-{1700000000 + number / 30:.6f}-{number * 2_000_000}{kind[1:]}")
            if number < len(frames):
                (folder / names[-1]).write_bytes(data)
            else:
                (folder / names[-1]).hardlink_to(folder / names[-1 - 2 * len(frames)])
    (folder / "INDEX.txt").write_text("".join(f"{name}\n" for name in names))
    return folder


def pcd_bytes(frame, encoding="binary"):
    """Organised and in metres, as PCL's grabbers save."""
    rows, columns = frame.depth_mm.shape
    table = np.zeros(rows * columns, [("xyz", "<f4", 3), ("rgba", "<u4")])
    points_m = frame.intrinsics.unproject(frame.depth_mm).reshape(-1, 3) / 1000
    table["xyz"] = np.where(points_m[:, 2:] > 0, points_m, np.nan)
    table["rgba"] = _packed(_colour(frame).reshape(-1, 3)) | 0xFF000000
    header = (
        "# .PCD v0.7\nVERSION 0.7\nFIELDS x y z rgba\nSIZE 4 4 4 4\nTYPE F F F U\nCOUNT 1 1 1 1\n"
        f"WIDTH {columns}\nHEIGHT {rows}\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {len(table)}\nDATA {encoding}\n"
    )
    if encoding == "ascii":
        return (
            header + "".join(f"{x:.6f} {y:.6f} {z:.6f} {c}\n" for (x, y, z), c in table.tolist())
        ).encode()
    return header.encode() + table.tobytes()


def ply_bytes(points, colours, encoding="binary_little_endian"):
    fields = [f"property float {axis}" for axis in "xyz"] + [
        f"property uchar {c}" for c in ("red", "green", "blue")
    ]
    faces = ["element face 0", "property list uchar int vertex_indices"]
    header = "\n".join(
        ["ply", f"format {encoding} 1.0", f"element vertex {len(points)}", *fields, *faces, "end_header\n"]
    )
    if encoding == "ascii":
        return (header + text_of(points, colours, packed=False)).encode()
    table = np.zeros(len(points), [("xyz", ">f4" if "big" in encoding else "<f4", 3), ("rgb", "u1", 3)])
    table["xyz"], table["rgb"] = points, colours
    return header.encode() + table.tobytes()


def text_of(points, colours, packed=True):
    """X Y Z RGB a line. PCL prints its packed colour as the float with those bits."""
    tails = (
        [f"{c:.9g}" for c in _packed(colours).view("f4")]
        if packed
        else [f"{r} {g} {b}" for r, g, b in colours]
    )
    return "".join(
        f"{x:.6f} {y:.6f} {z:.6f} {tail}\n" for (x, y, z), tail in zip(points.tolist(), tails, strict=True)
    )


def each_frame(suffix, encode):
    def write(folder, frames):
        for number, frame in enumerate(frames):
            (folder / f"frame_{number}{suffix}").write_bytes(encode(frame))
        return folder

    return write


def by_open3d(suffix, **flags):
    def write(folder, frames):
        o3d = pytest.importorskip("open3d")
        for number, frame in enumerate(frames):
            points_mm, colours = points_of(frame)
            cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points_mm / 1000))
            cloud.colors = o3d.utility.Vector3dVector(colours / 255)
            assert o3d.io.write_point_cloud(str(folder / f"{number}{suffix}"), cloud, **flags)
        return folder

    return write


def recording(folder, frames):
    write_recording(folder / "walk.mcap", frames)
    return folder / "walk.mcap"


def tiff_stack(folder, frames):
    """In metres, as NumPy's division gives them."""
    camera_json(folder, frames[0])
    stack = np.stack([frame.depth_mm / 1000 for frame in frames])
    tifffile.imwrite(folder / "walk.tif", stack, photometric="minisblack")
    return folder / "walk.tif"


def csv_grids(folder, frames):
    camera_json(folder, frames[0])
    for number, frame in enumerate(frames):
        np.savetxt(folder / f"{number}_depth.csv", frame.depth_mm / 1000, "%.3f", ",")
        Image.fromarray(_colour(frame)).save(folder / f"{number}_rgb.png")
    return folder


def snapshots(folder, frames):
    """What the RealSense Viewer saves of each stream: pixels, a picture of them, and a table."""
    for number, frame in enumerate(frames):
        (rows, columns), k = frame.depth_mm.shape, frame.intrinsics
        for stream, form, pixels in (("Depth", "Z16", frame.depth_mm), ("Color", "RGB8", _colour(frame))):
            (folder / f"{number}_{stream}.raw").write_bytes(pixels.tobytes())
            Image.fromarray(_colour(frame)).save(folder / f"{number}_{stream}.png")
            (folder / f"{number}_{stream}_metadata.csv").write_text(
                f"Frame Info: \nType,{stream}\nFormat,{form}\nFrame Number,{number}\nTimestamp (ms),16.25\n"
                f"Resolution x,{columns}\nResolution y,{rows}\nBytes per pixel,{pixels.strides[1]}\n\n"
                f"Intrinsic:,\nFx,{k.fx}\nFy,{k.fy}\nPPx,{k.cx}\nPPy,{k.cy}\nDistorsion,Brown Conrady\n"
            )
    return folder


def _colour(frame):
    fits = frame.colour is not None and frame.colour.shape[:2] == frame.depth_mm.shape
    return frame.colour if fits else np.full((*frame.depth_mm.shape, 3), 90, np.uint8)


def _packed(colours):
    return (colours.astype(np.uint32) << np.array([16, 8, 0], np.uint32)).sum(axis=1, dtype=np.uint32)


def _paper_text(frame):
    points_mm, colours = points_of(frame)
    return text_of(points_mm / 1000, colours).encode()


def _y_up_ply(frame):
    points_mm, colours = points_of(frame)
    return ply_bytes(points_mm * (1, -1, -1), colours, "binary_big_endian")


def _realsense_ply(frame):
    """Its colours have a line to themselves, and it ends in faces."""
    points_mm, colours = points_of(frame)
    header = ply_bytes(points_mm, colours, "ascii").partition(b"end_header")[0].replace(b"face 0", b"face 1")
    rows = zip((points_mm * (1, -1, -1) / 1000).tolist(), colours.tolist(), strict=True)
    body = "".join(f"{x:.6f} {y:.6f} {z:.6f} \n{r} {g} {b} \n" for (x, y, z), (r, g, b) in rows)
    return header + f"end_header\n{body}3 0 1 2 \n".encode()


def obj_bytes(frame):
    points_mm, colours = points_of(frame)
    rows = np.hstack([points_mm / 1000, colours / 255]).tolist()
    body = "".join("vn 0 0 -1\nv " + " ".join(f"{value:.6f}" for value in row) + "\n" for row in rows)
    return f"# v 2\nmtllib head.mtl\no head\n{body}vt 0.5 0.5\nf 1//1 2//2 3//3\n".encode()


WRITERS = {
    "png": images(".png"),
    "tiff": images(".tiff"),
    "pgm": images(".pgm"),
    "tum": tum,
    "npy": npy,
    "biwi": biwi,
    "fakenect": fakenect,
    "mcap": recording,
    "pcd-organised": each_frame(".pcd", pcd_bytes),
    "pcd-organised-ascii": each_frame(".pcd", lambda frame: pcd_bytes(frame, "ascii")),
    "pcd-compressed": by_open3d(".pcd", compressed=True),
    "pcd-ascii": by_open3d(".pcd", write_ascii=True),
    "ply": by_open3d(".ply"),
    "ply-ascii": each_frame(".ply", lambda frame: ply_bytes(*points_of(frame), "ascii")),
    "ply-y-up": each_frame(".ply", _y_up_ply),
    "text": each_frame(".txt", _paper_text),
    "ply-realsense": each_frame(".ply", _realsense_ply),
    "obj": each_frame(".obj", obj_bytes),
    "tiff-stack": tiff_stack,
    "csv-grid": csv_grids,
    "snapshot": snapshots,
    "ros1": lambda folder, frames: ros_bag(folder / "walk.bag", frames),
    "ros2": lambda folder, frames: ros_bag(folder / "walk", frames, encoding="32FC1"),
    "ros2-mcap": lambda folder, frames: next(ros_bag(folder / "walk", frames, mcap=True).glob("*.mcap")),
}
