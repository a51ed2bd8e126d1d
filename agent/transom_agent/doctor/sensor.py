"""Which sensor is plugged in, whether this user may open it, and whether it sends frames."""

from collections.abc import Generator, Iterator, Sequence

from transom_agent.doctor.finding import Finding, Status
from transom_agent.frame import Frame
from transom_agent.sources.sensors.capture import Capture, CaptureError
from transom_agent.sources.sensors.recovery import STALLED_TICKS, STARTING_TICKS, TICK_S, Sensor
from transom_agent.sources.sensors.usb import (
    GRANT_ACCESS,
    KINECT_CAMERAS,
    KINECT_OTHER_PARTS,
    UNSUPPORTED,
    UsbDevice,
)
from transom_protocol.errors import InputError


class SensorError(InputError):
    def __init__(self, sensor: Sensor, symptom: CaptureError) -> None:
        likely = sensor.diagnose()
        super().__init__(f"the {sensor.model} {symptom}: {likely.cause}")
        self.advice = likely.advice


def plugged_in(devices: Sequence[UsbDevice]) -> str | None:
    """The first supported sensor, as SOURCE names it."""
    return next(filter(None, map(_source_name, devices)), None)


def explain_absence(devices: Sequence[UsbDevice]) -> Finding:
    for device in devices:
        if model := UNSUPPORTED.get(device.id):
            advice = "use a Kinect v1 (Xbox 360, or Kinect for Windows) or a RealSense"
            return Finding("sensor", Status.FAIL, f"{model} is plugged in, which is not supported", advice)
    advice = "check its cable and a Kinect's 12 V adapter; or name it, or a recording: transom doctor SOURCE"
    return Finding("sensor", Status.FAIL, "no Kinect v1 or RealSense is on USB", advice)


def check_access(devices: Sequence[UsbDevice], model: str) -> Iterator[Finding]:
    """Only the cameras count: a Kinect's motor and microphones are never opened."""
    for device in devices:
        if _source_name(device) == model and device.id not in KINECT_OTHER_PARTS:
            if device.writable:
                yield Finding("permissions", Status.OK, f"this user may open USB device {device.id}")
            else:
                detail = f"this user may not open USB device {device.id}"
                yield Finding("permissions", Status.FAIL, detail, GRANT_ACCESS)


def frames_until_failure(sensor: Sensor) -> Generator[Frame, None, None]:
    """With the agent's deadlines, but without its recovery, which would hide a fault."""
    try:
        with Capture(sensor.driver) as capture:
            ticks = STARTING_TICKS
            while frame := capture.next_frame(ticks * TICK_S):
                ticks = STALLED_TICKS
                yield frame
            raise CaptureError("did not start" if ticks == STARTING_TICKS else "hung")
    except CaptureError as symptom:
        raise SensorError(sensor, symptom) from symptom


def _source_name(device: UsbDevice) -> str | None:
    if device.id in KINECT_CAMERAS | KINECT_OTHER_PARTS:
        return "kinect"
    return "realsense" if "realsense" in device.product.lower() else None
