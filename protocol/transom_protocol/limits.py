"""The bounds and timings that both ends of the link rely on. docs/protocol.md explains each."""

MAX_MESSAGE_BYTES = 512 * 1024
MAX_CROP_SIDE_PX = 1024
"""With two bytes a pixel, this bounds decompressed depth too."""
MAX_JPEG_BYTES = 256 * 1024
MAX_TEXT_CHARACTERS = 300
MAX_TRACKS_PER_CAMERA = 32
MAX_PIXELS_PER_CAMERA = 2 * MAX_CROP_SIDE_PX**2
"""In the largest crops of its open tracks together. A visit keeps its best faces, at 14 bytes a pixel."""
VISIT_EVERY_S = 1.0
VISITS_IN_A_RUSH = 3600
"""A camera that gets this far ahead of that pace, which is a crowd's through one door, is held to it."""

MAX_KEPT_REPORTS = 50_000
"""Of an agent whose server is away. A server takes as many in a rush, and then one in `REPORT_EVERY_S`."""
REPORT_EVERY_S = 0.25

MAX_UNANSWERED_CROPS = 4
"""An agent waits for receipts beyond this, so that crops cannot go stale in the network's buffers."""
SLOW_CROP_EVERY_S = 0.3
"""Of a track that has been told to slow down."""

HEARTBEAT_EVERY_S = 1.0
QUIET_AFTER_S = 5.0
"""A server, a camera or a track that says nothing for this long is taken to be gone."""
LOSSLESS_QUIET_AFTER_S = 120.0
"""A lossless replay must give the same outcomes on a machine that stalls."""

ATTEMPT_S = 8.0
"""How long a badge waits for its owner's face."""
GRANT_S = 2.0
"""A grant expires this long after the capture of the face behind it or, if it needs none, after the badge."""
