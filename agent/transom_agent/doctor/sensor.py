"""Which sensor is plugged in, whether this user may open it, and whether it sends frames."""

from collections.abc import Generator, Iterator, Sequence

from transom_agent.doctor.finding import Finding, Status
from transom_agent.frame import Frame, Trouble
from transom_agent.sources.options import ReadOptions
from transom_agent.sources.sensors.capture import Capture, CaptureError
from transom_agent.sources.sensors.recovery import STALLED_TICKS, STARTING_TICKS, TICK_S, explain
from transom_agent.sources.sensors.sensor import load_sensor
from transom_agent.sources.sensors.usb import GRANT_ACCESS, KINECT_OTHER_PARTS, UsbDevice, absence
from transom_protocol.errors import InputError


class SensorError(InputError):
    def __init__(self, trouble: Trouble) -> None:
        super().__init__(trouble.cause + trouble.quoted_output)
        self.advice = trouble.advice


def plugged_in(devices: Sequence[UsbDevice]) -> str | None:
    """The first supported sensor, as SOURCE names it. A Kinect without power shows only its base."""
    bases = ["kinect" for device in devices if device.id in KINECT_OTHER_PARTS]
    return next(iter([device.camera for device in devices if device.camera] + bases), None)


def explain_absence(devices: Sequence[UsbDevice]) -> Finding:
    advice = "check its cable and a Kinect's 12 V adapter; or name it, or a recording: transom doctor SOURCE"
    trouble = absence("Orbbec, RealSense or Kinect v1", devices, advice)
    return Finding("sensor", Status.FAIL, trouble.cause, trouble.advice)


def check_access(devices: Sequence[UsbDevice], model: str) -> Iterator[Finding]:
    for device in devices:
        if device.camera == model and device.writable:
            yield Finding("permissions", Status.OK, f"this user may open USB device {device.id}")
        elif device.camera == model:
            detail = f"this user may not open USB device {device.id}"
            yield Finding("permissions", Status.FAIL, detail, GRANT_ACCESS)


def frames_until_failure(source: str, options: ReadOptions) -> Generator[Frame, None, None]:
    """With the agent's deadlines, but without its recovery, which would hide a fault."""
    sensor, _ = load_sensor(source)
    try:
        with Capture(source, options) as capture:
            ticks = STARTING_TICKS
            while frame := capture.next_frame(ticks * TICK_S):
                ticks = STALLED_TICKS
                yield frame
            raise CaptureError("did not start" if ticks == STARTING_TICKS else "hung")
    except CaptureError as symptom:
        raise SensorError(explain(sensor, symptom, capture)) from symptom
