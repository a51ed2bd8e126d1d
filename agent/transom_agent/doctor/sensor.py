"""Which sensor is plugged in, whether this user may open it, and whether it sends frames."""

from collections.abc import Generator, Iterator, Sequence

from transom_agent.doctor.finding import Finding, Status
from transom_agent.frame import Frame
from transom_agent.sources.sensors.capture import Capture, CaptureError
from transom_agent.sources.sensors.recovery import STALLED_TICKS, STARTING_TICKS, TICK_S, Sensor
from transom_agent.sources.sensors.usb import GRANT_ACCESS, KINECT_OTHER_PARTS, UsbDevice, absence
from transom_protocol.errors import InputError


class SensorError(InputError):
    def __init__(self, sensor: Sensor, symptom: CaptureError) -> None:
        likely = sensor.diagnose()
        super().__init__(f"the {sensor.model} {symptom}: {likely.cause}")
        self.advice = likely.advice


def plugged_in(devices: Sequence[UsbDevice]) -> str | None:
    """The first supported sensor, as SOURCE names it. A Kinect without power shows only its base."""
    bases = ["kinect" for device in devices if device.id in KINECT_OTHER_PARTS]
    return next(iter([device.camera for device in devices if device.camera] + bases), None)


def explain_absence(devices: Sequence[UsbDevice]) -> Finding:
    advice = "check its cable and a Kinect's 12 V adapter; or name it, or a recording: transom doctor SOURCE"
    trouble = absence("Kinect v1 or RealSense", devices, advice)
    return Finding("sensor", Status.FAIL, trouble.cause, trouble.advice)


def check_access(devices: Sequence[UsbDevice], model: str) -> Iterator[Finding]:
    for device in devices:
        if device.camera == model and device.writable:
            yield Finding("permissions", Status.OK, f"this user may open USB device {device.id}")
        elif device.camera == model:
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
