"""Follow a rollout's calls, whose starts, items and outputs come in no fixed order."""

import re
from typing import Any

from msgspec import Struct

from curt.agents.codex.calls import Output, ParsedCall, item_call, item_result, read_output
from curt.agents.content import content_text
from curt.model.events import CERTAINTY, Activity, Call, Outcome, Result
from curt.model.site import Site
from curt.support.codec import Json, integer_of, text_of


class _Cell(Struct):
    """A script that is running, its literal calls, and what it has printed."""

    id: str
    code: str
    calls: list[Call]
    is_opaque: bool
    printed: list[str] = []


class CallTracker:
    """Appends calls and results to `events`. With `has_items`, each call that ran has an item."""

    def __init__(self, events: list[Activity]) -> None:
        self.events = events
        self.cwd = ""
        self.has_items = False
        self._calls: dict[str, Call] = {}
        self._results: dict[str, Result] = {}
        self._processes: dict[int, Call] = {}
        self._cells: dict[str, _Cell] = {}  # by the id of the `exec` or `wait` that will report
        self._paused: dict[str, _Cell] = {}  # by Codex's number for the cell
        self._awaiting_item: list[Call] = []

    def begin(self, id: str, spelling: ParsedCall, ts: int) -> Call:
        if id in self._calls:
            return self._calls[id]
        site, folder = Site.of(self.cwd), spelling.workdir
        cwd = site.native(site.resolve(folder)) if folder and self.cwd else folder or self.cwd
        call = self._calls[id] = Call(ts, id, spelling.tool, spelling.input, cwd)
        self.events.append(call)
        waited = text_of((call.input or {}).get("cell_id"))
        if call.tool == "wait" and waited in self._paused:
            self._cells[id] = self._paused.pop(waited)
        return call

    def begin_script(self, id: str, code: str, ts: int) -> None:
        from curt.agents.codex.script import read_script  # loads a parser

        script = read_script(code)
        spellings = [*script.calls]
        if not self.has_items and (script.is_opaque or not spellings):
            spellings.append(ParsedCall("exec", {"code": code}))
        calls = [
            self.begin(f"{id}#{n}" if n > 1 else id, s, ts) for n, s in enumerate(spellings, 1)
        ]
        self._cells[id] = _Cell(id, code, calls, script.is_opaque)
        self._awaiting_item += calls if self.has_items else []

    def output(self, id: str, output: Any, ts: int) -> None:
        if cell := self._cells.pop(id, None):
            self._script_output(cell, output, ts)
            if id != cell.id:
                self._finish(self._calls[id], Output("", "ok"), ts)
        elif call := self._calls.get(id):
            self._finish(call, read_output(output), ts)

    def item(self, item: Json, started: int, ts: int) -> None:
        spelling, result = item_call(item), item_result(item, ts)
        if spelling is None or not result.call:
            return
        if result.call not in self._calls:
            if literal := self._literal_behind(spelling):
                self._awaiting_item.remove(literal)
                if earlier := self._results.pop(literal.id, None):
                    earlier.call = result.call
                literal.id = result.call  # the id that the hook saw
                self._calls[result.call] = literal
            else:
                self.begin(result.call, spelling, started or ts)
        self._record(result)

    def _literal_behind(self, spelling: ParsedCall) -> Call | None:
        """An item gives a patch only by its effect, so there the tool has to do."""
        alike = [call for call in self._awaiting_item if call.tool == spelling.tool]
        exact = [call for call in alike if call.input == spelling.input]
        if spelling.tool == "apply_patch":
            running = [call for cell in self._cells.values() for call in cell.calls]
            by_shell = [
                c for c in running if c in self._awaiting_item and "apply_patch" in str(c.input)
            ]
            return next((call for call in alike + by_shell if call in running), None)
        return next(
            (call for call in exact if call.id not in self._results), exact[-1] if exact else None
        )

    def _script_output(self, cell: _Cell, output: Any, ts: int) -> None:
        blocks = [
            content_text(block) for block in (output if isinstance(output, list) else [output])
        ]
        status, _, first = (blocks[0] if blocks else "").partition("Output:\n")
        cell.printed += [first, *blocks[1:]] if first else blocks[1:]
        if paused := re.match(r"Script running with cell ID (\S+)", status):
            self._paused[paused[1]] = cell
        elif status.startswith("Script completed"):
            self._script_completed(cell, ts)
        else:
            self._script_failed(cell, read_output(cell.printed[-1] if cell.printed else status), ts)

    def _script_completed(self, cell: _Cell, ts: int) -> None:
        """Only if each call printed one thing can the outputs be told apart."""
        is_matched = len(cell.printed) == len(cell.calls) and not cell.is_opaque
        for position, call in enumerate(cell.calls):
            if is_matched and cell.printed[position].startswith('{"'):
                output = read_output(cell.printed[position])
            elif is_matched:
                output = Output(cell.printed[position])
            else:
                output = Output("\n".join(cell.printed) if call is cell.calls[-1] else "")
            self._finish(call, output, ts, default="unknown" if call.tool == "exec" else "ok")

    def _script_failed(self, cell: _Cell, error: Output, ts: int) -> None:
        unsettled = [call for call in cell.calls if call.id not in self._results]
        if not unsettled and error.outcome == "refused" and cell.is_opaque:
            unsettled = [self.begin(f"{cell.id}#0", ParsedCall("exec", {"code": cell.code}), ts)]
        # The error is some call's, but with several and no word of Codex's own, whose is unknown.
        names_a_call = error.outcome == "refused" or "apply_patch" in error.text[:80]
        is_certain = names_a_call and (self.has_items or len(unsettled) == 1)
        for call in unsettled:
            is_thrower = is_certain and call is unsettled[0]
            outcome = error.outcome if is_thrower else "unknown"
            self._finish(call, Output(error.text, outcome), ts)
            if is_thrower and call in self._awaiting_item:
                self._awaiting_item.remove(call)

    def _finish(self, call: Call, output: Output, ts: int, default: Outcome = "ok") -> None:
        if call.tool == "write_stdin":  # its output belongs to the command that it polls
            polled = self._processes.get(integer_of((call.input or {}).get("session_id")) or -1)
            if polled and output.exit_code is not None:
                self._finish(polled, output, ts)
            if output.exit_code is not None or output.process:
                output = Output(output.text, "ok")
        if output.process is not None:
            self._processes[output.process] = call
        # That a command ran says nothing of how it ended.
        outcome = output.outcome or ("unknown" if call.tool == "Bash" else default)
        result = Result(ts, call.id, outcome, output.text, exit_code=output.exit_code or None)
        if outcome in ("ok", "failed") and ts > call.ts > 0:
            result.duration_ms = ts - call.ts
        self._record(result)

    def _record(self, result: Result) -> None:
        known = self._results.get(result.call)
        if CERTAINTY[result.outcome] > CERTAINTY[known.outcome if known else None]:
            if known and known.output and not result.output.startswith(known.output):
                result.output = known.output + result.output
            self._results[result.call] = result
            self.events.append(result)
