import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from msgspec import msgpack
from msgspec.structs import astuple

from transom_protocol import codec
from transom_protocol.camera import Intrinsics
from transom_protocol.codec import DecodeError, Fault, decode_crop, encode_crop, encode_message
from transom_protocol.crop import Crop, PictureWindow
from transom_protocol.limits import MAX_JPEG_BYTES, MAX_MESSAGE_BYTES
from transom_protocol.messages import Health, Mode, Sighting, TrackEnd, TrackStart, Verdict
from transom_protocol.pose import HeadPose

CAMERA = Intrinsics(575.8, 575.8, 70.0, 60.5)
POSE = HeadPose((10.0, -20.0, 1000.0), 5.0, -3.0, 1.0)

tracks, modes = st.integers(0, 2**53), st.sampled_from(Mode)
texts = st.text("aü門\n", max_size=9)
agent_messages = st.one_of(
    st.builds(TrackStart, tracks, modes),
    st.builds(Sighting, tracks, modes, st.floats(0, 1e9), st.binary()),
    st.builds(TrackEnd, tracks),
    st.builds(Health, texts, st.floats(0, 90), st.floats(0, 1), tracks, texts),
)


def crop_of(depth_mm, colour=None):
    return Crop(np.asarray(depth_mm, np.uint16), CAMERA, POSE, 0.5, colour)


def altered(change):
    version, body = msgpack.decode(encode_crop(crop_of([[0, 900], [901, 905]])))
    change(body)
    return msgpack.encode([version, body])


def fault_of(decode, data):
    with pytest.raises(DecodeError) as raised:
        decode(data)
    return raised.value.fault


@given(arrays(np.uint16, array_shapes(min_dims=2, max_dims=2, max_side=30)))
def test_any_depth_survives_exactly(depth_mm):
    decoded = decode_crop(encode_crop(crop_of(depth_mm))).depth_mm
    assert decoded.dtype == np.uint16
    assert np.array_equal(decoded, depth_mm)


@pytest.mark.parametrize("levels", [255, 256, 257, 65_536])
def test_depth_survives_however_many_values_it_has(levels):
    depth_mm = np.random.default_rng(0).permutation(65_536).reshape(256, 256).T % levels
    assert np.array_equal(decode_crop(encode_crop(crop_of(depth_mm))).depth_mm, depth_mm)


def test_a_crop_that_is_not_sent_meets_the_same_checks():
    crop = crop_of([[0, 900]], PictureWindow(b"jpeg", registered=True))
    np.testing.assert_equal(astuple(codec.as_decoded(crop)), astuple(decode_crop(encode_crop(crop))))
    assert fault_of(codec.as_decoded, Crop(crop.depth_mm, CAMERA, POSE, score=2.0)) is Fault.MALFORMED


def test_a_crop_keeps_its_camera_pose_and_colour():
    colour = PictureWindow(b"jpeg", registered=True, scale=(2.0, 2.0), offset=(1.0, -1.0))
    crop = decode_crop(encode_crop(crop_of([[1]], colour)))
    assert (crop.intrinsics, crop.pose, crop.score, crop.colour) == (CAMERA, POSE, 0.5, colour)


def test_a_crop_stored_in_version_1_still_reads():
    stored = bytes.fromhex(
        "920185a5646570746884a4726f777302a7636f6c756d6e7302a66c6576656c7304a47a737464c41528b52ffd200c6100"
        "00000084030100040000010202aa696e7472696e7369637384a26678cb4081fe6666666666a26679cb4081fe66666666"
        "66a26378cb4051800000000000a26379cb404e400000000000a4706f736584a76e6f73655f6d6d93cb40240000000000"
        "00cbc034000000000000cb408f400000000000a3796177cb4014000000000000a57069746368cbc008000000000000a4"
        "726f6c6ccb3ff0000000000000a573636f7265cb3fe0000000000000a6636f6c6f7572c0"
    )
    assert decode_crop(stored).depth_mm.tolist() == [[0, 900], [901, 905]]


def test_a_whole_cube_of_noisy_kinect_depth_at_one_metre_takes_under_8_kb():
    v, u = np.mgrid[-73:74, -73:74] / 73
    true_mm = 1000 + 90 * (u**2 + v**2) + np.random.default_rng(0).normal(0, 1.5, u.shape)
    in_disparity_steps = 345_000 / np.round(345_000 / true_mm)
    assert (
        len(encode_message(Sighting(2**52, Mode.LIVE, 1.0, encode_crop(crop_of(in_disparity_steps))))) < 8000
    )


@given(agent_messages)
def test_messages_survive(message):
    assert codec.decode_from_agent(encode_message(message)) == message


def test_an_agent_cannot_send_a_servers_message():
    verdict = encode_message(Verdict(1, 0.0, "recognized", "ada", None))
    assert codec.decode_from_server(verdict).person == "ada"
    assert fault_of(codec.decode_from_agent, verdict) is Fault.MALFORMED


def test_an_added_field_needs_no_new_version():
    data = msgpack.encode([1, {"type": "TrackEnd", "track": 7, "mood": "fine"}])
    assert codec.decode_from_agent(data) == TrackEnd(7)


@pytest.mark.parametrize(
    ("data", "fault"),
    [
        (b"", Fault.MALFORMED),
        (msgpack.encode([0, {"type": "TrackEnd", "track": 1}]), Fault.MALFORMED),
        (b"\x92\x01" + b"\x91" * 100_000, Fault.MALFORMED),
        (encode_message(Sighting(1, Mode.LIVE, float("nan"), b"")), Fault.MALFORMED),
        (msgpack.encode([2, "anything at all"]), Fault.NEWER_VERSION),
        (encode_message(Sighting(1, Mode.LIVE, 0.0, bytes(MAX_MESSAGE_BYTES))), Fault.OVERSIZED),
    ],
    ids=["empty", "version 0", "deeply nested", "time is NaN", "newer", "too big"],
)
def test_a_bad_message_is_refused_with_a_reason(data, fault):
    assert fault_of(codec.decode_from_agent, data) is fault


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda crop: crop["depth"].update(zstd=codec.zstd.compress(bytes(2**26))), Fault.OVERSIZED),
        (lambda crop: crop["depth"].update(zstd=crop["depth"]["zstd"][:-1]), Fault.MALFORMED),
        (lambda crop: crop["depth"].update(zstd=codec.zstd.compress(b"\x09" * 12)), Fault.MALFORMED),
        (lambda crop: crop["depth"].update(rows=100_000), Fault.MALFORMED),
        (lambda crop: crop["intrinsics"].update(fx=0), Fault.MALFORMED),
        (lambda crop: crop["pose"].update(yaw=float("nan")), Fault.MALFORMED),
        (lambda crop: crop.update(colour=PictureWindow(bytes(MAX_JPEG_BYTES + 1), True)), Fault.OVERSIZED),
    ],
    ids=["bomb", "cut short", "unlisted depth", "too tall", "no focal length", "NaN pose", "huge colour"],
)
def test_a_bad_crop_is_refused_with_a_reason(change, fault):
    assert fault_of(decode_crop, altered(change)) is fault


@given(st.data())
def test_damage_raises_nothing_but_a_one_line_decode_error(data):
    crop = encode_crop(crop_of(np.arange(900, 964).reshape(8, 8)))
    for decode, intact in [(decode_crop, crop), (codec.decode_from_agent, encode_message(TrackEnd(1)))]:
        damaged = bytearray(intact)
        for _ in range(data.draw(st.integers(1, 4))):
            damaged[data.draw(st.integers(0, len(damaged) - 1))] = data.draw(st.integers(0, 255))
        complaint = ""
        try:
            decode(bytes(damaged))
        except DecodeError as error:
            complaint = str(error)
        assert complaint.isprintable()
