import threading

import pytest

from transom_server import cores
from transom_server.cores import in_parallel, on_every_core


def test_items_are_worked_on_at_once_and_come_back_in_order(monkeypatch):
    monkeypatch.setattr(cores, "usable_cores", lambda: 2)
    both = threading.Barrier(2, timeout=30)

    def square(number):
        both.wait()
        return number * number

    assert list(on_every_core(square, range(10))) == [number * number for number in range(10)]


def test_an_error_belongs_to_its_item_alone():
    results = in_parallel(lambda number: 1 / number, [0, 2])
    with pytest.raises(ZeroDivisionError):
        next(results)[1]()
    assert next(results)[1]() == 0.5


def test_work_stops_soon_after_its_results_are_no_longer_wanted():
    done = []
    results = on_every_core(done.append, range(10_000))
    next(results)
    results.close()
    assert len(done) <= cores.AHEAD * cores.usable_cores()
