"""A long list in parts. An address names one as `201-400`, or as `201-` for all the rest."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from curt.errors import CurtError
from curt.report.frame import NavLink, Pager, address

MOST_ROWS = 20_000  # on one page, whatever its address asks for


class ListPart(NamedTuple):
    """The rows from `first` to `last`, counted from 1. With no `last`, all the rest."""

    first: int
    last: int | None

    def __str__(self) -> str:
        return f"{self.first}-{self.last or ''}"

    @property
    def rows(self) -> slice:
        start = self.first - 1
        return slice(start, min(self.last or start + MOST_ROWS, start + MOST_ROWS))


class Paging(NamedTuple):
    noun: str
    size: int

    def asked(self, query: Mapping[str, str], total: int, row: int = 1) -> ListPart:
        """The part that the address names if the list is that long, or else the one with `row`."""
        if not (text := query.get("part")):
            return self.holding(row, total)
        if not (ends := re.fullmatch(r"([1-9][0-9]{0,8})-([1-9][0-9]{0,8})?", text)):
            raise CurtError(f"`{text}` is not a part of a list", "write `1-200`, or `1-` for all")
        first = int(ends[1])
        if first > max(total, 1):
            return self.holding(total, total)
        return ListPart(first, max(int(ends[2]), first) if ends[2] else None)

    def holding(self, row: int, total: int) -> ListPart:
        start = max(min(row, total) - 1, 0) // self.size * self.size
        return ListPart(start + 1, start + self.size if start + self.size < total else None)

    def pager(self, part: ListPart, total: int, page: str, query: Mapping[str, str]) -> Pager:
        """`query` is what all parts have in their address."""
        start, stop = part.rows.start, min(part.rows.stop, total)
        rows: dict[str, int] = {}
        if start:
            rows |= {"First": 1, "Previous": start}
        if stop < total:
            rows |= {"Next": stop + 1, "Last": total}
        links = [
            NavLink(label, address(page, **query, part=str(self.holding(row, total))))
            for label, row in rows.items()
        ]
        return Pager(str(part), f"{self.noun} {start + 1:,} to {stop:,} of {total:,}", links)
