"""The lock, the badge reader and the signal to the visitor. Its libraries are the extra `door`."""
