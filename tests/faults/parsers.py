"""Each parser written here as a function of bytes, with small good inputs to start fuzzing from."""

import struct
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tifffile
from msgspec.structs import astuple
from PIL import Image

from tests.agent.sources import writers
from tests.agent.sources.ros_bags import COMPRESSED, ros_bag
from transom.cli.consent_sheet import read_sheet
from transom.demo.recordings import sample_crops
from transom.host.pairing import CAMERA_KEY_FILE, camera_keys
from transom_agent.sources.options import DEFAULT_OPTIONS, ReadOptions
from transom_agent.sources.paths import read_frames
from transom_protocol import codec, messages
from transom_protocol.camera import Intrinsics
from transom_protocol.crop import Crop, PictureWindow
from transom_protocol.keys import Contact
from transom_protocol.pose import HeadPose
from transom_server.recognition.gate.admission import admit
from transom_server.sheets.roster import read_roster
from transom_server.sheets.roster_columns import RosterMapping


class Parser(NamedTuple):
    parse: Callable[[bytes], object]
    seeds: list[bytes]


def parsers(folder: Path) -> dict[str, Parser]:
    frame = writers.dome(rows=16, columns=14, focal_px=60.0)
    points_mm, colours = writers.points_of(frame)
    writers.biwi(folder, [frame])
    recording = writers.recording(folder, [frame, replace(frame, time_s=0.1, colour=None)]).read_bytes()
    crop = Crop(frame.depth_mm, frame.intrinsics, HeadPose((0, 0, 710)), 0.9, PictureWindow(b"jpeg", True))
    biwi, text = folder / "frame_00000_depth.bin", writers.text_of(points_mm.round(), colours, packed=False)
    wide, with_lens = writers.dome(rows=18, columns=20, focal_px=60.0), partial(_frames, options=LENS)
    grids = wide.depth_mm, np.stack([wide.depth_mm / 1000] * 2)
    snapshot_table = writers.snapshots(folder, [frame]) / "0_Depth_metadata.csv"

    def bag(name, **options):
        encoding = "32FC1; compressedDepth" if name in ("mcap", "lz4.bag") else "16UC1"
        return ros_bag(folder / name, [frame], encoding, **COMPRESSED.get(name, options))

    def file(name, *seeds, read=_frames):
        return Parser(partial(_through_file, folder / name, read), list(seeds))

    return {
        "agent-message": Parser(codec.decode_from_agent, [*map(codec.encode_message, FROM_AGENT)]),
        "server-message": Parser(codec.decode_from_server, [*map(codec.encode_message, FROM_SERVER)]),
        "crop": Parser(codec.decode_crop, [codec.encode_crop(crop)]),
        "crop-at-gate": Parser(partial(_judge, sample_crops()[0]), [bytes(DISTORTIONS.size)]),
        "recording": file("a.mcap", recording),
        "pcd": file("a.pcd", writers.pcd_bytes(frame), writers.pcd_bytes(frame, "ascii"), _lzf_pcd(frame)),
        "ply": file("a.ply", *(writers.ply_bytes(points_mm, colours, form) for form in PLY_ENCODINGS)),
        "text": file("a.txt", text.encode(), f"x,y,z,r,g,b\n{text.replace(' ', ',')}".encode()),
        "biwi": file("a.bin", biwi.read_bytes()),
        "biwi-calibration": file(
            "depth.cal", (folder / "depth.cal").read_bytes(), read=lambda _: _frames(biwi)
        ),
        "fakenect-pgm": file("d-1.0-1.pgm", b"P5 4 3 65535\n" + np.arange(700, 712, dtype="<u2").tobytes()),
        "obj": file("a.obj", writers.obj_bytes(frame)),
        "table": file("a.csv", *(_table(wide.depth_mm, mark) for mark in ",;"), read=with_lens),
        "npy": file("a.npy", *(_saved(np.save, each) for each in (*grids, points_mm)), read=with_lens),
        "tiff": file("a.tif", *_tiffs(*grids), read=with_lens),
        "snapshot-table": file(
            snapshot_table.name, snapshot_table.read_bytes(), read=lambda _: _frames(folder / "0_Depth.raw")
        ),
        "ros1": file("a.bag", *(bag(name).read_bytes() for name in ("plain.bag", "bz2.bag", "lz4.bag"))),
        "ros2-db3": file(
            "a.db3", *((bag(name) / f"{name}.db3").read_bytes() for name in ("plain", "messages"))
        ),
        "ros2-mcap": file(
            "b.mcap", *((bag(name, mcap=True) / f"{name}.mcap").read_bytes() for name in ("mcap", "chunks"))
        ),
        "ros2-index": file("files/metadata.yaml", (bag("files") / "metadata.yaml").read_bytes()),
        **({"realsense": file("rs.db3", _realsense(folder, frame))} if find_spec("pyrealsense2") else {}),
        "roster": Parser(
            partial(read_roster, label="the sheet", mapping=RosterMapping(), groups=()), [ROSTER]
        ),
        "contact": Parser(_contact, [b"ab" * 32 + host for host in (b"@hall:7357", b"@tcp://[::1]")]),
        "key-file": file(CAMERA_KEY_FILE, KEY_FILE, read=lambda path: camera_keys(path.parent).public),
        "consent-sheet": file(
            "sheet.csv", *SHEETS, read=lambda path: [row.doubt for row in read_sheet(path).values()]
        ),
    }


FROM_AGENT = (
    messages.Health("1.0", 30.0, 0.8, 2, "unplugged"),
    messages.TrackStart(1, messages.Mode.LIVE),
    messages.Sighting(1, messages.Mode.REPLAY, 0.5, b"crop"),
    messages.TrackEnd(1),
)
FROM_SERVER = (
    messages.Receipt(1, slow_down=True),
    messages.Verdict(1, 0.5, "recognized", "Ada", None),
    messages.Refused("malformed", "why"),
)
DISTORTIONS = struct.Struct("<7h3b2Bbh")
PLY_ENCODINGS = ("ascii", "binary_little_endian", "binary_big_endian")
LENS = ReadOptions(intrinsics=(60, 60))
ROSTER = b"name,id,groups,badges,badge only\nAda,E-1,Staff; Lab,12:345,\nBo,E-2,,0x2A,yes\n"
KEY_FILE = b'{"version":1,"secret":"%s"}\n' % (b"ab" * 32)
SHEETS = (
    b'name,consent,expires\nAda,"form 1, signed",2090-01-31\nBo,no,90d\n',
    b"Full name;Signed;Valid until\r\nAda;yes;31 Jan 2090\r\nBo;2 May 2024;2090-01-31T10:00:00+01:00\r\n",
)


def _through_file(path, read, data):
    path.write_bytes(data)
    return read(path)


def _frames(path, options=DEFAULT_OPTIONS):
    """What is read must be fit for the head finder and for the wire."""
    for frame in deque(read_frames(path, options), maxlen=4):
        assert (frame.depth_mm.dtype, frame.depth_mm.ndim) == (np.uint16, 2)
        corner = Crop(frame.depth_mm[:1, :1], frame.intrinsics, HeadPose((0, 0, 700)), 1.0)
        try:
            codec.decode_crop(codec.encode_crop(corner))
        except codec.DecodeError as error:
            raise AssertionError(f"the server would refuse this frame's crops: {error}") from error


def _judge(crop, data):
    """Damaged bytes would stop at zstd, so these distort a face's crop in ways that the codec lets by."""
    *shifts, rows, columns, depth_step, depth_shift = DISTORTIONS.unpack_from(
        data.ljust(DISTORTIONS.size, b"\0")
    )
    pose, depth_mm = crop.pose, crop.depth_mm[rows:, columns:]
    values = (*astuple(crop.intrinsics), *pose.nose_mm, pose.yaw, pose.pitch, pose.roll)
    values = [value + shift for value, shift in zip(values, shifts, strict=True)]
    depth_mm = (depth_mm.astype(int) * (depth_step + 1) + depth_shift).astype(np.uint16) * (depth_mm > 0)
    if depth_mm.size:
        distorted = Crop(depth_mm, Intrinsics(*values[:4]), HeadPose(values[4:7], *values[7:]), crop.score)
        admit(codec.decode_crop(codec.encode_crop(distorted)))


def _contact(data):
    contact = Contact.parse(data.decode(errors="surrogateescape"))
    assert Contact.parse(str(contact)) == contact


def _saved(save, array, **options):
    save(file := BytesIO(), array, **options)
    return file.getvalue()


def _table(depth_mm, mark):
    return _saved(np.savetxt, depth_mm, fmt="%d", delimiter=mark)


def _tiffs(image, stack):
    """Each way through tifffile and through Pillow."""
    write = partial(_saved, tifffile.imwrite, photometric="minisblack", metadata=None)
    Image.fromarray(image).save(by_pillow := BytesIO(), "TIFF", compression="tiff_lzw")
    return write(image), write(stack), write(image, compression="zlib", tile=(16, 16)), by_pillow.getvalue()


def _realsense(folder, frame):
    from tests.agent.sources.realsense_rig import record

    return record(folder / "recorded.db3", [frame] * 2).read_bytes()


def _lzf_pcd(frame):
    """Literal runs only. Mutation turns some into copies."""
    header, body = writers.pcd_bytes(frame).split(b"DATA binary\n")
    plain = np.frombuffer(body, "<u4").reshape(-1, 4).T.tobytes()
    packed = b"".join(b"\x0f" + plain[at : at + 16] for at in range(0, len(plain), 16))
    sizes = np.array([len(packed), len(plain)], "<u4").tobytes()
    return header + b"DATA binary_compressed\n" + sizes + packed
