"""What agent and server agree on: messages, their codec, the camera model and limits. No I/O."""
