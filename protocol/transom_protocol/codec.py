"""Messages and crops as bytes: each is the msgpack array `[version, body]`."""

from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Raw, Struct, msgpack

from transom_protocol.arrays import DepthImage
from transom_protocol.camera import Intrinsics
from transom_protocol.crop import Crop, PictureWindow
from transom_protocol.errors import InputError
from transom_protocol.limits import MAX_CROP_SIDE_PX, MAX_JPEG_BYTES, MAX_MESSAGE_BYTES, MAX_TEXT_CHARACTERS
from transom_protocol.messages import AgentMessage, Message, ServerMessage
from transom_protocol.pose import HeadPose
from transom_protocol.zstd import zstd

MESSAGE_VERSION = 1
CROP_VERSION = 1
"""Apart from the messages' version, since galleries keep crops for years."""

T = TypeVar("T")
Side = Annotated[int, Meta(ge=1, le=MAX_CROP_SIDE_PX)]


class Fault(StrEnum):
    MALFORMED = "malformed"
    OVERSIZED = "oversized"
    NEWER_VERSION = "newer_version"


class DecodeError(InputError):
    """The sender's fault, never the reader's."""

    def __init__(self, fault: Fault, detail: str) -> None:
        # The detail can quote the sender's bytes, and ends up in logs.
        super().__init__(detail.encode("unicode_escape").decode()[:MAX_TEXT_CHARACTERS])
        self.fault, self._detail = fault, detail

    def __reduce__(self) -> tuple[type["DecodeError"], tuple[Fault, str]]:
        return DecodeError, (self.fault, self._detail)


class PackedDepth(Struct, frozen=True):
    rows: Side
    columns: Side
    levels: Annotated[int, Meta(ge=1, le=65_536)]
    zstd: bytes


class PackedCrop(Struct, frozen=True):
    depth: PackedDepth
    intrinsics: Intrinsics
    pose: HeadPose
    score: Annotated[float, Meta(ge=0, le=1)]
    colour: PictureWindow | None = None
    infrared: PictureWindow | None = None


_ENVELOPE = msgpack.Decoder(tuple[Annotated[int, Meta(ge=1)], Raw])
_CROP = msgpack.Decoder(PackedCrop)
_FROM_AGENT: msgpack.Decoder[AgentMessage] = msgpack.Decoder(AgentMessage)
_FROM_SERVER: msgpack.Decoder[ServerMessage] = msgpack.Decoder(ServerMessage)
_ENCODER = msgpack.Encoder(enc_hook=np.generic.item)  # Poses are computed, so may hold numpy's scalars.


def encode_message(message: Message) -> bytes:
    return _ENCODER.encode((MESSAGE_VERSION, message))


def decode_from_agent(data: bytes) -> AgentMessage:
    return _decode(data, _FROM_AGENT, MESSAGE_VERSION)


def decode_from_server(data: bytes) -> ServerMessage:
    return _decode(data, _FROM_SERVER, MESSAGE_VERSION)


def encode_crop(crop: Crop) -> bytes:
    """A self-contained form that loses nothing, for the link and for the gallery."""
    return _encode_crop(crop, _pack_depth(crop.depth_mm))


def pixels_in(data: bytes) -> int:
    """Of an encoded crop, without unpacking them."""
    depth = _decode(data, _CROP, CROP_VERSION).depth
    return depth.rows * depth.columns


def decode_crop(data: bytes) -> Crop:
    return _decode_crop(data, _unpack_depth)


def as_decoded(crop: Crop) -> Crop:
    """As after encoding and decoding, checks included, but without the time it takes to pack the depth."""
    rows, columns = crop.depth_mm.shape
    return _decode_crop(_encode_crop(crop, PackedDepth(rows, columns, 1, b"")), lambda _: crop.depth_mm)


def _encode_crop(crop: Crop, depth: PackedDepth) -> bytes:
    packed = PackedCrop(depth, crop.intrinsics, crop.pose, crop.score, crop.colour, crop.infrared)
    return _ENCODER.encode((CROP_VERSION, packed))


def _decode_crop(data: bytes, unpack: Callable[[PackedDepth], DepthImage]) -> Crop:
    packed = _decode(data, _CROP, CROP_VERSION)
    windows = packed.colour, packed.infrared
    for window in windows:
        if window and len(window.jpeg) > MAX_JPEG_BYTES:
            raise DecodeError(Fault.OVERSIZED, f"a crop's picture may take {MAX_JPEG_BYTES} bytes at most")
    return Crop(unpack(packed.depth), packed.intrinsics, packed.pose, packed.score, *windows)


def _decode(data: bytes, decoder: msgpack.Decoder[T], known_version: int) -> T:
    if len(data) > MAX_MESSAGE_BYTES:
        raise DecodeError(Fault.OVERSIZED, f"{len(data)} bytes, where the limit is {MAX_MESSAGE_BYTES}")
    try:
        version, body = _ENVELOPE.decode(data)
        if version > known_version:
            advice = f"version {version} is newer than {known_version}: upgrade Transom where it is read"
            raise DecodeError(Fault.NEWER_VERSION, advice)
        return decoder.decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise DecodeError(Fault.MALFORMED, str(error)) from error


def _pack_depth(depth_mm: DepthImage) -> PackedDepth:
    """The distinct depths, then each pixel's rank among them less the rank of the pixel above.

    Sensors measure in steps that grow with distance. Ranks make every step 1, and nearly always fit a byte.
    """
    levels_mm = np.flatnonzero(np.bincount(depth_mm.ravel()))
    rank_of = np.zeros(levels_mm[-1] + 1, _rank_type(len(levels_mm)))
    rank_of[levels_mm] = np.arange(len(levels_mm))
    steps = rank_of.take(depth_mm)
    steps[1:] -= steps[:-1].copy()
    gaps_mm = levels_mm.astype("<u2")
    gaps_mm[1:] -= gaps_mm[:-1].copy()
    plain = gaps_mm.tobytes() + steps.tobytes()
    rows, columns = depth_mm.shape
    return PackedDepth(rows, columns, len(levels_mm), zstd.compress(plain, level=1))


def _unpack_depth(packed: PackedDepth) -> DepthImage:
    rank_type = _rank_type(packed.levels)
    plain = _decompress(packed.zstd, 2 * packed.levels + packed.rows * packed.columns * rank_type.itemsize)
    gaps_mm = np.frombuffer(plain, "<u2", packed.levels)
    steps = np.frombuffer(plain, rank_type, offset=2 * packed.levels).reshape(packed.rows, packed.columns)
    ranks = steps.cumsum(axis=0, dtype=rank_type)
    if ranks.max() >= packed.levels:
        raise DecodeError(Fault.MALFORMED, "a pixel refers to a depth that the crop does not list")
    return gaps_mm.cumsum(dtype=np.uint16).take(ranks)


def _rank_type(levels: int) -> np.dtype[np.uint8 | np.uint16]:
    return np.dtype("u1" if levels <= 256 else "<u2")


def _decompress(data: bytes, size: int) -> bytes:
    """Exactly `size` bytes, whatever the zstd frame declares about its content or its window."""
    decompressor = zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: 22})
    try:
        plain = decompressor.decompress(data, max_length=size + 1)
    except zstd.ZstdError as error:
        raise DecodeError(Fault.MALFORMED, str(error)) from error
    if len(plain) > size:
        raise DecodeError(Fault.OVERSIZED, f"the depth unpacks to more than the {size} bytes declared")
    if len(plain) < size or not decompressor.eof:
        raise DecodeError(Fault.MALFORMED, "the depth is cut short")
    return plain
