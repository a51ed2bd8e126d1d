"""The one place that loads onnxruntime, for the agent's network and the server's."""

import os

# onnxruntime reads this as it loads. Without it, it stores a device id and reports to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

from transom_protocol.arrays import Floats

onnxruntime.disable_telemetry_events()  # For a program that loaded it before Transom.


class OnnxModel:
    """A network with one input and one output. It runs on its caller's thread, and is safe to share."""

    def __init__(self, weights: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # Errors are raised. Warnings would be about how a file was exported.
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._input, self._outputs = self._session.get_inputs()[0].name, [self._session.get_outputs()[0].name]
        self.input_shape: list[int | str | None] = self._session.get_inputs()[0].shape

    def __call__(self, sample: Floats) -> Floats:
        """Neither the sample nor the result has a batch axis."""
        result: Floats = self._session.run(self._outputs, {self._input: sample[None]})[0][0]
        return result
