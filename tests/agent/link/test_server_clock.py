from hypothesis import given
from hypothesis import strategies as st

from transom_agent.link.server_clock import ServerClock


@given(st.integers(-(10**9), 10**9), st.lists(st.integers(0, 60), min_size=1, max_size=10))
def test_a_time_comes_out_early_by_the_quickest_readings_delay_and_never_late(offset_s, delays_s):
    clock = ServerClock()
    assert clock.convert(100) is None
    for sent_s, delay_s in enumerate(delays_s):
        clock.note(sent_s + offset_s, arrived_s=sent_s + delay_s)
    assert clock.convert(100) == 100 + offset_s - min(delays_s)
