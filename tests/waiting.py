import time

PATIENCE_S = 60


def eventually(condition):
    """The condition's first true value. The deadline allows for a machine that is very busy."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value
