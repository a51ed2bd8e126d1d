"""The checks of `transom doctor`, for the host of a camera and for that of a server."""
