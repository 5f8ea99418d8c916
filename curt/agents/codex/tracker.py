"""Follow a rollout's calls, whose starts, items and outputs come in no fixed order."""

import re
from typing import Any

from msgspec import Struct

from curt.agents.codex.calls import ESCALATIONS, Output, ParsedCall, read_output
from curt.agents.codex.items import item_call, item_result
from curt.agents.content import content_text
from curt.model.events import CERTAINTY, Activity, Call, Outcome, Result
from curt.model.site import Site
from curt.support.codec import Json, text_of


class _Cell(Struct):
    """A script that is running, its literal calls, and what it has printed."""

    id: str
    code: str
    calls: list[Call]
    is_opaque: bool  # it may make other calls too
    printed: list[str] = []


class CallTracker:
    """Joins each call's start, item and output, and appends calls and results to `events`."""

    def __init__(self, events: list[Activity]) -> None:
        self.events = events
        self.cwd = ""
        self.modes: tuple[str | None, str | None] = None, None  # the sandbox and approval policy
        self.has_items = False  # whether the rollout has an item for each call that ran
        self._calls: dict[str, Call] = {}
        self._results: dict[str, Result] = {}
        self._processes: dict[str, Call] = {}  # running commands, by Codex's number for each
        self._cells: dict[str, _Cell] = {}  # by the id of the `exec` or `wait` that will report
        self._paused: dict[str, _Cell] = {}  # by Codex's number for the cell
        self._awaiting_item: list[Call] = []  # scripts' literal calls that no item has reported

    def knows(self, id: str) -> bool:
        return id in self._calls

    def begin(self, id: str, parsed: ParsedCall, ts: int) -> Call:
        """Add a call, unless one with this id is known. Returns the call that has the id."""
        if id in self._calls:
            return self._calls[id]
        cwd = parsed.workdir or self.cwd
        if parsed.workdir and self.cwd:
            site = Site.of(self.cwd)
            cwd = site.native(site.resolve(parsed.workdir))
        call = self._calls[id] = Call(ts, id, parsed.tool, parsed.input, cwd)
        call.permission_mode, call.approval_policy = self.modes
        call.escalated, call.justification = parsed.escalated, parsed.justification
        self.events.append(call)
        waited = text_of((call.input or {}).get("cell_id"))
        if call.tool == "wait" and waited in self._paused:
            self._cells[id] = self._paused.pop(waited)
        return call

    def begin_script(self, id: str, code: str, ts: int) -> None:
        """Add the calls that a script of code mode makes."""
        from curt.agents.codex.script import read_script  # loads a parser

        script = read_script(code)
        wanted = [*script.calls]
        if not self.has_items and (script.is_opaque or not wanted):
            asks = sum(map(code.count, ESCALATIONS)) > sum(call.escalated for call in wanted)
            wanted.append(ParsedCall("exec", {"code": code}, escalated=asks))
        calls = []
        for number, parsed in enumerate(wanted, 1):
            calls.append(self.begin(id if number == 1 else f"{id}#{number}", parsed, ts))
        self._cells[id] = _Cell(id, code, calls, script.is_opaque)
        if self.has_items:
            self._awaiting_item += calls

    def output(self, id: str, output: Any, ts: int) -> None:
        """Add the results in the output that the model was shown for a call or a script."""
        if cell := self._cells.pop(id, None):
            self._script_output(cell, output, ts)
            if id != cell.id:
                self._finish(self._calls[id], Output("", "ok"), ts)
        elif call := self._calls.get(id):
            self._finish(call, read_output(output), ts)

    def item(self, item: Json, started: int, ts: int) -> None:
        """Add the result in an item. A script's call that it reports takes the item's id."""
        parsed = item_call(item)
        result = item_result(item, ts)
        if parsed is None or not result.call:
            return
        if result.call not in self._calls:
            literal = self._matching_literal(parsed)
            if not literal and (literal := self._rewritten_literal(parsed, started)):
                result.input = parsed.input
            if literal:
                self._awaiting_item.remove(literal)
                if earlier := self._results.pop(literal.id, None):
                    earlier.call = result.call
                literal.id = result.call  # the id that the hook saw
                self._calls[result.call] = literal
            else:
                self.begin(result.call, parsed, started or ts)
        self._record(result)

    def end_event(self, item: Json, ts: int) -> None:
        """Add the result in an older rollout's `*_end` event. Scripts' calls keep their ids."""
        parsed = item_call(item)
        result = item_result(item, ts)
        if parsed is None or not result.call:
            return
        call = self._calls.get(result.call) or self._call_behind(result.call, parsed, ts)
        if call:
            result.call = call.id
            if result.duration_ms is None and ts > call.ts > 0:
                result.duration_ms = ts - call.ts
            self._record(result)

    def _call_behind(self, id: str, parsed: ParsedCall, ts: int) -> Call | None:
        """The call that an `*_end` event with an unknown id reports: a script's, or a new one."""
        if not id.startswith("exec-"):  # no script made it
            return self.begin(id, parsed, ts)
        cells = self._open_cells()
        for call in (call for cell in cells for call in cell.calls):
            is_alike = parsed.tool == "apply_patch" or call.input == parsed.input
            if call.tool == parsed.tool and is_alike and call.id not in self._results:
                return call
        return self.begin(id, parsed, ts) if any(cell.is_opaque for cell in cells) else None

    def _open_cells(self) -> list[_Cell]:
        return [*self._cells.values(), *self._paused.values()]

    def _matching_literal(self, parsed: ParsedCall) -> Call | None:
        """The script's literal call that an item reports, if there is one."""
        same_tool = [call for call in self._awaiting_item if call.tool == parsed.tool]
        if parsed.tool == "apply_patch":  # an item lacks the patch's text, so inputs cannot match
            running = [call for cell in self._cells.values() for call in cell.calls]
            by_shell = [call for call in running if "apply_patch" in str(call.input)]
            candidates = (call for call in same_tool + by_shell if call in self._awaiting_item)
            return next((call for call in candidates if call in running), None)
        exact = [call for call in same_tool if call.input == parsed.input]
        unfinished = (call for call in exact if call.id not in self._results)
        return next(unfinished, exact[-1]) if exact else None

    def _rewritten_literal(self, parsed: ParsedCall, started: int) -> Call | None:
        """The pending shell call that `parsed` must be, although their commands differ.

        A hook can rewrite a command, so the one that ran may not be the one in the script. The
        two are paired only if exactly one call awaits its item, and it began no later. Else None.
        """
        cells = self._open_cells()
        calls = [call for cell in cells for call in cell.calls if call in self._awaiting_item]
        if len(calls) != 1 or any(cell.is_opaque for cell in cells):
            return None
        [call] = calls
        are_commands = call.tool == "Bash" and parsed.tool == "Bash"
        return call if are_commands and started >= call.ts else None

    def _script_output(self, cell: _Cell, output: Any, ts: int) -> None:
        blocks = output if isinstance(output, list) else [output]
        status, _, first = content_text(blocks[:1]).partition("Output:\n")
        if first:
            cell.printed.append(first)
        cell.printed += map(content_text, blocks[1:])
        if paused := re.match(r"Script running with cell ID (\S+)", status):
            self._paused[paused[1]] = cell
        elif status.startswith("Script completed"):
            self._script_completed(cell, ts)
        else:
            self._script_failed(cell, read_output(cell.printed[-1] if cell.printed else status), ts)

    def _script_completed(self, cell: _Cell, ts: int) -> None:
        from curt.agents.codex.script import outputs_of  # loads a parser

        outputs = outputs_of(cell.calls, cell.printed, cell.code, cell.is_opaque)
        for call, output in zip(cell.calls, outputs, strict=True):
            self._finish(call, output, ts, default="unknown" if call.tool == "exec" else "ok")

    def _script_failed(self, cell: _Cell, error: Output, ts: int) -> None:
        unsettled = [call for call in cell.calls if call.id not in self._results]
        if not unsettled and error.outcome == "refused" and cell.is_opaque:
            unsettled = [self.begin(f"{cell.id}#0", ParsedCall("exec", {"code": cell.code}), ts)]
        # Blame the first unsettled call only if the error is a tool's and no other can have failed.
        is_tool_error = (
            error.outcome == "refused" or bool(error.exit_code) or "apply_patch" in error.text[:80]
        )
        is_certain = is_tool_error and (self.has_items or len(unsettled) == 1)
        for call in unsettled:
            is_blamed = is_certain and call is unsettled[0]
            self._finish(call, error if is_blamed else Output(error.text, "unknown"), ts)
            if is_blamed and call in self._awaiting_item:
                self._awaiting_item.remove(call)

    def _finish(self, call: Call, output: Output, ts: int, default: Outcome = "ok") -> None:
        """Add the result that an output shows. `default` is the outcome if it shows none."""
        if call.tool == "write_stdin":  # its output belongs to the command that it polls
            process = str((call.input or {}).get("session_id"))
            if output.exit_code is not None and process in self._processes:
                self._finish(self._processes.pop(process), output, ts)
                output = Output(output.text, "ok")
            elif output.process is not None:
                output = Output(output.text, "ok")
        if output.process is not None:
            self._processes[str(output.process)] = call
        known = self._results.get(call.id)
        if known and known.outcome != "unknown":  # an item or event has told already
            if not self.has_items:
                known.output = known.output or output.text
            if output.outcome is None:
                return
        # Without an exit code, a shell command's outcome is unknown.
        outcome = output.outcome or ("unknown" if call.tool == "Bash" else default)
        result = Result(ts, call.id, outcome, output.text, exit_code=output.exit_code or None)
        if outcome in ("ok", "failed") and ts > call.ts > 0:
            result.duration_ms = ts - call.ts
        self._record(result)

    def _record(self, result: Result) -> None:
        """Add a result, unless its call has one that is as certain."""
        known = self._results.get(result.call)
        if CERTAINTY[result.outcome] > CERTAINTY[known.outcome if known else None]:
            if known and known.output and not result.output.startswith(known.output):
                result.output = known.output + result.output
            self._results[result.call] = result
            self.events.append(result)
