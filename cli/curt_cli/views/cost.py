"""`curt cost` in a terminal."""

from collections.abc import Iterator

from rich.text import Text

from curt.auditor.cost import Bill, Spending
from curt.model.prices import table_version
from curt.report.wording import compact, count, plain, short_ids
from curt_cli.terminal import Cell, line, table

_AMOUNTS = ("requests", "input", "output", "cache read", "cache write", "cost")
_IDS_NAMED = 3


def draw_bill(bill: Bill) -> Iterator[Text]:
    if not bill.groups:
        return
    rows: list[list[Cell]] = [
        [*(plain(value) or line("(unknown)", "dim") for value in key), *_amounts(spending)]
        for key, spending in bill.groups.items()
    ]
    blanks = [""] * (len(bill.by) - 1)
    rows.append([line(cell, "bold") for cell in ("total", *blanks, *_amounts(bill.total))])
    headers = [*bill.by, *_AMOUNTS]
    yield from table(headers, rows, right=range(len(bill.by), len(headers)), fit=False)
    yield Text(f"At the list prices in genai-prices {table_version()}.", "dim")


def _amounts(spent: Spending) -> list[str]:
    fresh = spent.input_tokens, spent.output_tokens
    cached = spent.cache_read_tokens, spent.cache_write_tokens
    return [f"{spent.requests:,}", *map(compact, (*fresh, *cached)), _dollars(spent)]


def _dollars(spent: Spending) -> str:
    if spent.cost_usd is None:
        return "no price"
    amount = f"${spent.cost_usd:,.{4 if 0 < spent.cost_usd < 0.01 else 2}f}"
    return f"at least {amount}" if spent.unpriced_models else amount


def omissions(bill: Bill) -> Iterator[str]:
    """What the dollars leave out."""
    if unpriced := bill.total.unpriced_models:
        yield f"Not in the cost, since no price is known: {line(', '.join(unpriced))}."
    if ids := bill.sessions_without_usage:
        named = ", ".join(short_ids(ids[:_IDS_NAMED]).values())
        more = ", ..." if len(ids) > _IDS_NAMED else ""
        yield (
            f"No usage is recorded for {len(ids):,} of {count(bill.sessions, 'session')} "
            f"({named}{more}). `curt import` adds it where a transcript has it."
        )
    elif bill.sessions and not bill.groups:
        yield "No request was made in that time."
