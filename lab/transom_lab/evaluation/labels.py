"""Sorts a data set's files into enrolment, sets and visits, by their paths and by its `index.csv`."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from io import StringIO
from pathlib import Path, PurePosixPath
from typing import Self, TypeAlias

from transom_agent.sources.limits import blaming, read_bytes
from transom_lab.evaluation.samples import Place
from transom_protocol.errors import UsageError

INDEX = "index.csv"
PATH = "path"
"""The column that every file has: its path inside its person's folder."""
NO_SET = "all"

Labels: TypeAlias = Mapping[str, str]


@dataclass(frozen=True)
class Selector:
    """`GLOB` on the path, or `COLUMN=GLOB`; several, joined by commas, must all hold."""

    text: str
    terms: tuple[tuple[str, str], ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        terms = (term.split("=", 1) if "=" in term else (PATH, term) for term in text.split(","))
        return cls(text, tuple((_folded(column), _folded(glob)) for column, glob in terms))

    def matches(self, labels: Labels) -> bool:
        return all(fnmatchcase(labels[column].casefold(), glob) for column, glob in self.terms)


@dataclass(frozen=True)
class Sorting:
    enrol: Sequence[Selector] = ()
    probe: Sequence[Selector] = ()
    """If there are any, files that neither enrol nor match one of these are passed over."""
    sets: Sequence[tuple[str, Selector]] = ()
    set_by: str | None = None
    visit_by: Sequence[str] = ()

    @classmethod
    def parse(
        cls,
        enrol: Iterable[str] = (),
        probe: Iterable[str] = (),
        sets: Iterable[str] = (),
        set_by: str | None = None,
        visit_by: Iterable[str] = (),
    ) -> Self:
        return cls(
            tuple(map(Selector.parse, enrol)),
            tuple(map(Selector.parse, probe)),
            tuple(map(_named_set, sets)),
            set_by and _folded(set_by),
            tuple(map(_folded, visit_by)),
        )

    def places(self, folder: Path, files: Mapping[Path, Place]) -> dict[Path, Place]:
        """From where the folders put each file, to where the user does."""
        selectors = [*self.enrol, *self.probe, *(selector for _, selector in self.sets)]
        columns = {column for selector in selectors for column, _ in selector.terms}
        columns |= {*self.visit_by, self.set_by or PATH}
        labels = _labels(folder, files, columns - {PATH})
        for selector in selectors:
            if not any(map(selector.matches, labels.values())):
                example = ",".join(f"{key}={next(iter(labels.values()))[key]}" for key, _ in selector.terms)
                raise UsageError(f"{folder}: no file matches {selector.text!r}; the first has {example}")
        wanted = [*self.enrol, *self.probe] if self.probe else [Selector.parse("*")]
        return {
            file: self._place(place, labels[file])
            for file, place in files.items()
            if any(selector.matches(labels[file]) for selector in wanted)
        }

    def _place(self, place: Place, labels: Labels) -> Place:
        otherwise = labels[self.set_by] if self.set_by else place.set
        return Place(
            place.person,
            next((name for name, selector in self.sets if selector.matches(labels)), otherwise),
            tuple(labels[column] for column in self.visit_by) or place.visit,
            any(selector.matches(labels) for selector in self.enrol),
        )


def _named_set(text: str) -> tuple[str, Selector]:
    name, _, selector = text.partition(":")
    if not (name.strip() and selector):
        raise UsageError(f"--set takes NAME:FILES, such as 'turned:left*'; not {text!r}")
    return name.strip(), Selector.parse(selector)


def _folded(text: str) -> str:
    return _plain(text).casefold()


def _plain(text: str) -> str:
    """One spelling for accents, and for the whole numbers that a spreadsheet gave a decimal point."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", unicodedata.normalize("NFKC", text).strip())


def _labels(folder: Path, files: Collection[Path], columns: set[str]) -> dict[Path, Labels]:
    paths = {file: _plain(file.relative_to(folder).as_posix()) for file in files}
    index = folder / INDEX
    if columns and not index.is_file():
        raise UsageError(f"{folder}: has no {INDEX} to take the column {min(columns)!r} from")
    rows = _read_index(index, set(paths.values()), columns) if columns else {}
    for path in paths.values() if columns else ():
        if path not in rows:
            raise UsageError(f"{index}: has no row for {path}")
        if lacking := columns - rows[path].keys():
            raise UsageError(f"{index}: has no {min(lacking)!r} for {path}, only {', '.join(rows[path])}")
    return {file: {**rows.get(path, {}), PATH: path.partition("/")[2]} for file, path in paths.items()}


def _read_index(index: Path, paths: Collection[str], columns: set[str]) -> dict[str, Labels]:
    """Each file's row. Any column may hold the paths, and the headings are the row that names `columns`."""
    with blaming(index):
        try:
            text = read_bytes(index).decode("utf-8-sig")
            rows = list(csv.reader(StringIO(text, None), delimiter=max(",;\t|", key=text.count)))
        except (UnicodeDecodeError, csv.Error) as error:
            raise ValueError(f"not a CSV file in UTF-8: {error}") from error
    folded = [list(map(_folded, row)) for row in rows]
    headings = max(folded, key=lambda row: (len(columns & {*row}), sum(map(bool, row))), default=[])
    found: dict[str, Labels] = {}
    for row, cells in zip(rows, folded, strict=True):
        named = (PurePosixPath(_plain(cell).replace("\\", "/")).as_posix() for cell in row)
        if path := next((each for each in named if each in paths), None):
            labels = dict(zip(headings, cells, strict=False))
            if found.setdefault(path, labels) != labels:
                raise UsageError(f"{index}: has two different rows for {path}")
    return found
