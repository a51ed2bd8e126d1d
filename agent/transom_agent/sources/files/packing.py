"""One frame as the bytes of one message in a recording."""

import io
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Struct
from PIL import Image

from transom_agent.frame import Frame
from transom_agent.sources.files.pictures import read_picture
from transom_agent.sources.limits import check_size
from transom_agent.sources.options import DEFAULT_OPTIONS, ReadOptions
from transom_protocol.arrays import DepthImage
from transom_protocol.camera import Intrinsics
from transom_protocol.zstd import zstd

JPEG_QUALITY = 90
_ZSTD: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 3,
    zstd.CompressionParameter.checksum_flag: 1,
}

LevelCount = Annotated[int, Meta(ge=1, le=2**16)]


class PackedFrame(Struct, frozen=True):
    rows: int
    columns: int
    intrinsics: Intrinsics
    level_count: LevelCount
    depth: bytes
    jpeg: bytes | None
    colour_registered: bool
    turned: bool = False
    infrared: tuple[LevelCount, bytes] | None = None
    """Packed as the depth is."""


def pack_frame(frame: Frame) -> bytes:
    rows, columns = frame.depth_mm.shape
    check_size(columns, rows)
    jpeg = None
    if frame.colour is not None:
        Image.fromarray(frame.colour).save(buffer := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
        jpeg = buffer.getvalue()
    intrinsics = Intrinsics(*map(float, msgspec.structs.astuple(frame.intrinsics)))
    level_count, depth = _pack_depth(frame.depth_mm)
    registered = bool(frame.colour_registered)
    infrared = None if frame.infrared is None else _pack_depth(frame.infrared)
    packed = PackedFrame(
        rows, columns, intrinsics, level_count, depth, jpeg, registered, frame.turned, infrared
    )
    return msgspec.msgpack.encode(packed)


def unpack_frame(data: bytes, time_s: float, name: str, options: ReadOptions = DEFAULT_OPTIONS) -> Frame:
    """Raises ValueError if the bytes are damaged."""
    try:
        packed = msgspec.msgpack.decode(data, type=PackedFrame)
        check_size(packed.columns, packed.rows)
        shape = packed.rows, packed.columns
        depth_mm = _unpack_depth(packed.level_count, packed.depth, shape)
        wanted = packed.infrared if options.keeps_infrared else None
        infrared = _unpack_depth(*wanted, shape) if wanted else None
    except (msgspec.DecodeError, zstd.ZstdError, RecursionError) as error:
        raise ValueError(str(error)) from error
    picture = read_picture(io.BytesIO(packed.jpeg), name) if options.colour and packed.jpeg else None
    registered = packed.colour_registered and picture is not None
    return Frame(depth_mm, packed.intrinsics, time_s, picture, registered, name, packed.turned, infrared)


def _pack_depth(depth_mm: DepthImage) -> tuple[int, bytes]:
    """The distinct depths, then each pixel's rank among them, as differences in two planes of bytes.

    A sensor's depths come in coarse steps, so neighbours differ far less in rank than in millimetres.
    A whole frame has too many depths for the one byte a pixel that suits a crop.
    """
    occurs = np.bincount(depth_mm.ravel()) > 0
    levels = np.flatnonzero(occurs).astype(np.uint16)
    ranks = (np.cumsum(occurs) - 1).astype(np.uint16).take(depth_mm.ravel())
    steps = np.diff(np.concatenate([levels, ranks]), prepend=np.uint16(0)).view(np.int16)
    folded = ((steps << 1) ^ (steps >> 15)).astype("<u2")  # 0, -1, 1, -2 become 0, 1, 2, 3.
    return len(levels), zstd.compress(folded.view(np.uint8).reshape(-1, 2).T.tobytes(), options=_ZSTD)


def _unpack_depth(level_count: int, data: bytes, shape: tuple[int, int]) -> DepthImage:
    size = 2 * (level_count + shape[0] * shape[1])
    decompressor = zstd.ZstdDecompressor()
    planes = decompressor.decompress(data, max_length=size + 1)
    if len(planes) != size or not decompressor.eof:
        raise ValueError("the depth is not of its declared size")
    low, high = np.frombuffer(planes, np.uint8).reshape(2, -1).astype(np.uint16)
    folded = low | high << 8
    values = np.cumsum((folded >> 1) ^ -(folded & 1), dtype=np.uint16)
    levels, ranks = np.split(values, [level_count])
    return levels.take(ranks, mode="clip").reshape(shape)
