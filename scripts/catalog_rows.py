# SPDX-License-Identifier: MIT
"""Read the tables of data/catalog, checking each cell as it is used."""
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn, Optional

UNKNOWN = "-"


class DataError(Exception):
    """A fault in a table. The message starts with FILE:LINE."""


@dataclass
class Row:
    place: str
    cells: dict[str, str]

    def fail(self, message: str) -> NoReturn:
        raise DataError(f"{self.place}: {message}")

    def text(self, column: str) -> Optional[str]:
        if column not in self.cells:
            self.fail(f"the table has no column '{column}'")
        return None if self.cells[column] == UNKNOWN else self.cells[column]

    def required(self, column: str) -> str:
        return self.text(column) or self.fail(f"{column} must be given")

    def items(self, column: str) -> list[str]:
        return [item.strip() for item in self.required(column).split(",")]

    def match(self, column: str, text: str, pattern: str, example: str) -> "re.Match[str]":
        return re.fullmatch(pattern, text) or self.fail(f"{column} is '{text}'; expected something like {example}")

    def number(self, column: str) -> int:
        """A positive whole number, or 0 for unknown."""
        text = self.text(column)
        return int(self.match(column, text, r"[1-9][0-9]{0,8}", "64")[0]) if text else 0

    def check_known(self, column: str, name: str, known: Collection[str]) -> str:
        if name not in known:
            self.fail(f"unknown '{name}' in {column}; expected one of {', '.join(known)}")
        return name

    def choice(self, column: str, known: Collection[str]) -> str:
        return self.check_known(column, self.required(column), known)

    def choices(self, column: str, known: Collection[str]) -> list[str]:
        return [self.check_known(column, name, known) for name in self.items(column)]


def strip_sources(row: Row, sources: Collection[str]) -> None:
    """Checks the row's source and those of single cells, written VALUE@SOURCE, and leaves the values."""
    row.choice("source", sources)
    for column, cell in row.cells.items():
        row.cells[column], marked, source = cell.partition("@")
        if marked:
            row.check_known(f"the source of {column}", source, sources)


def read_rows(path: Path, sources: Optional[Collection[str]] = None) -> list[Row]:
    columns: list[str] = []
    rows = []
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if not line or line.startswith("#"):
            continue
        cells = [cell.strip() for cell in line.split("\t")]
        if not columns:
            columns = cells
            continue
        row = Row(f"{path}:{number}", dict(zip(columns, cells)))
        if len(cells) != len(columns):
            row.fail(f"{len(cells)} cells for {len(columns)} columns; separate them with one tab each")
        if "" in cells:
            row.fail(f"{columns[cells.index('')]} is empty; write '{UNKNOWN}' for unknown")
        if sources is not None:
            strip_sources(row, sources)
        rows.append(row)
    return rows


def index_rows(rows: list[Row], column: str, known: Optional[Collection[str]] = None) -> dict[str, Row]:
    """Maps each name in `column` to its row, and refuses a name that comes twice."""
    index: dict[str, Row] = {}
    for row in rows:
        for name in row.items(column) if known is None else row.choices(column, known):
            if name in index:
                row.fail(f"'{name}' is already defined at {index[name].place}")
            index[name] = row
    return index
