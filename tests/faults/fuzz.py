"""Fuzzes the parsers with atheris, outside CI. Linux only.

    python -m tests.faults.fuzz build/fuzz [PARSER...]

A finding is anything but a one-line error of ours: another exception, a warning, a crash, an index out
of bounds in a kernel, or an input that takes too much memory or time. Its input is saved in the folder.
"""

import logging
import multiprocessing
import os
import resource
import time
import traceback
import warnings
from collections import Counter
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated
from zlib import crc32

import atheris
import typer

from transom_protocol.errors import TransomError

SPARE_MEMORY_BYTES = 2**30
SLOWEST_CPU_S = 2
ROUND_CPU_S = 30
LONGEST_HANG_S = 120
ACCEPTED, REFUSED = "accepted", "refused"


def fuzz(
    folder: Annotated[Path, typer.Argument(help="For findings, and the inputs that a later run builds on.")],
    names: Annotated[list[str] | None, typer.Argument(metavar="PARSER...", help="All, unless given.")] = None,
    cpu_seconds: Annotated[float, typer.Option(help="For each parser.")] = 10,
    seed: int = 1,
):
    os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(folder / "kernels")}
    with atheris.instrument_imports(include=["transom", "transom_agent", "transom_protocol", "mcap"]):
        from tests.faults.parsers import parsers

    logging.disable()
    failed = False
    with TemporaryDirectory() as scratch:
        known = parsers(Path(scratch))
        if unknown := set(names or ()) - set(known):
            raise typer.BadParameter(f"{min(unknown)} is not one of {', '.join(known)}")
        for name in names or known:
            for good in known[name].seeds:
                known[name].parse(good)
            failed |= not _withstands(known[name], folder / name, cpu_seconds, seed)
    raise typer.Exit(int(failed))


def _withstands(parser, folder, cpu_seconds, seed):
    """Each round is a process of its own: atheris leaks and never returns, and a parser may crash."""
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, good in enumerate(parser.seeds):
        (folder / f"corpus/seed-{number}").write_bytes(good)
    forking, results, rounds = multiprocessing.get_context("fork"), Counter(), ceil(cpu_seconds / ROUND_CPU_S)
    reports, started_s = forking.SimpleQueue(), _childrens_cpu_s()
    for number in range(rounds):
        arguments = (parser, folder, cpu_seconds / rounds, seed + number, results, reports)
        child = forking.Process(target=_explore, args=arguments)
        child.start()
        child.join()
        results = results + Counter(["crash"]) if child.exitcode else reports.get()
    findings = results.keys() - {ACCEPTED, REFUSED}
    counts = f"{results.total()} inputs, {results[ACCEPTED]} accepted, {len(findings)} findings"
    print(f"{folder.name}: {counts}, {_childrens_cpu_s() - started_s:.0f} CPU seconds", flush=True)
    return not findings


def _childrens_cpu_s():
    return os.times().children_user + os.times().children_system


def _explore(parser, folder, cpu_seconds, seed, results, reports):
    os.dup2(os.open(folder / "log", os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    warnings.simplefilter("error")
    mapped_bytes = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped_bytes + SPARE_MEMORY_BYTES, resource.RLIM_INFINITY))

    def attempt(data):
        kind, details = _result(parser, data)
        results[kind] += 1
        if kind not in (ACCEPTED, REFUSED) and results[kind] == 1:
            (file := folder / f"finding-{crc32(data):08x}").write_bytes(data)
            print(f"{file}: {kind}: {details}", flush=True)
        if time.process_time() + _childrens_cpu_s() > cpu_seconds:
            reports.put(results)
            os._exit(0)

    def mutate(data, longest, choice):
        """Coverage cannot see into compiled code, and would leave only tiny inputs that fail at once."""
        return atheris.Mutate(parser.seeds[choice // 2 % len(parser.seeds)] if choice % 2 else data, longest)

    options = [f"-seed={seed}", f"-timeout={LONGEST_HANG_S}", "-len_control=0", f"-artifact_prefix={folder}/"]
    atheris.Setup(["fuzz", str(folder / "corpus"), *options], attempt, custom_mutator=mutate)
    atheris.Fuzz()


def _result(parser, data):
    """Its kind and its details."""
    started_s, result = time.process_time(), (ACCEPTED, "")
    try:
        parser.parse(data)
    except TransomError as error:
        result = REFUSED if len(str(error).splitlines()) == 1 else "not one line", repr(str(error))
    except Exception as error:  # noqa: BLE001 - Each is a finding.
        place = traceback.extract_tb(error.__traceback__)[-1]
        result = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}", str(error)[:200]
    spent_s = time.process_time() - started_s
    return ("slow", f"{spent_s:.1f} s") if spent_s > SLOWEST_CPU_S else result


if __name__ == "__main__":
    typer.run(fuzz)
