"""Real processes, made to fail. A package, so that its shared server ends with it."""
