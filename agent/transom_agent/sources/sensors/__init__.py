"""Live cameras. Each driver runs in a child process, where a hang or a crash costs only a restart."""
