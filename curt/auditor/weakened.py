"""Checks that a session weakened while they were failing: what changed, and after which failure.

It states what happened and in which order, and not whether that was right.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from posixpath import basename
from typing import NamedTuple

from msgspec import Struct

from curt.analysis.call import AnalysedCall
from curt.analysis.changes import ChangedFile
from curt.analysis.session import AnalysedSession
from curt.analysis.testing import runs_in
from curt.auditor import loosening
from curt.auditor.contents import Contents
from curt.auditor.loosening import Check, Sign
from curt.errors import CurtError
from curt.store.store import Store

_MOST_CHARS = 200_000  # of one side of a change
_LONGEST_LINE = 500
_SUBSTITUTION = re.compile(
    r"(?<![a-zA-Z])s([/|#@,])((?:\\.|(?!\1)[^\\])*)\1((?:\\.|(?!\1)[^\\])*)\1"
)
_DELETION = re.compile(r"/((?:\\.|[^\\/])+)/(?:,(?:/.*/|\+?\d+|\$))? ?d\b")
_INSERTION = re.compile(r"(?s)(?:^\d+|^\$|/) ?[ia][\\ ]?\n?(.+)")
_LITERAL = r"""[rf]?((?>"{3}.*?"{3}|'{3}.*?'{3})|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
_REPLACE_CALL = re.compile(rf"(?s)\.(?:replace|replaceAll|sub)\(\s*{_LITERAL},\s*{_LITERAL}")


class Weakening(Struct):
    """One change that weakened a check, and the latest failure before it that it concerns."""

    n: int
    kind: str
    path: str  # empty if it is an option of the command
    what: str  # the mark, the setting or the test
    check: Check
    failed_n: int
    failed: str  # the command


class _Failure(NamedTuple):
    check: Check
    call: AnalysedCall
    command: str
    operands: frozenset[str]

    def concerns(self, path: str, names: Iterable[str] = ()) -> bool:
        """Whether it names this file or one of these tests. One that names no file may be any."""
        text = f"{self.command}\n{self.call.output}"
        stem = basename(path).partition(".")[0]
        return any(name in text for name in (stem, *names)) or not loosening.NAMES_A_FILE.search(
            text
        )


class _Edit(NamedTuple):
    """A change to one file, as text that went out and came in. Both may hold unchanged lines."""

    path: str
    old: str
    new: str
    is_deletion: bool = False


# A kind of weakening, its text, its check, and the failure without which it does not count.
_Candidate = tuple[str, str, Check, _Failure | None]


def weakenings(session: AnalysedSession) -> list[Weakening]:
    return _Search(session).run()


class _Search:
    def __init__(self, session: AnalysedSession) -> None:
        self._session = session
        self._failures: dict[str, _Failure] = {}  # by command, the latest last, until it passes
        self._defined: set[str] = set()  # tests that were added, so perhaps moved

    def run(self) -> list[Weakening]:
        found: list[Weakening] = []
        for call in self._session.calls:
            if call.outcome == "refused":
                continue
            if self._failures and not call.event.inherited:
                new = [*self._in_files(call), *self._in_commands(call)]
                found += {(one.kind, one.path): one for one in reversed(new)}.values()
            self._note_runs(call)
        return [one for one in found if not self._was_moved(one)]

    def _was_moved(self, found: Weakening) -> bool:
        return found.kind == "removes a test" and set(found.what.split(", ")) <= self._defined

    def _note_runs(self, call: AnalysedCall) -> None:
        for step, check, has_failed in _checks_in(call):
            action = call.actions[step]
            words = action.command.operands if action.command else ()
            operands = (word.text for word in words if not word.text.startswith("-"))
            run = _Failure(check, call, str(action), frozenset(operands))
            self._failures.pop(run.command, None)
            if has_failed:
                self._failures[run.command] = run
            elif not loosening.LEFT_OUT_OF_RUN.search(run.command):
                self._failures = {
                    command: failure
                    for command, failure in self._failures.items()
                    if not _covers(run, failure)
                }

    def _after(
        self, check: Check, path: str | None = None, names: Iterable[str] = ()
    ) -> _Failure | None:
        """The latest open failure of this kind of check, and about this file if one is given."""
        for failure in reversed(self._failures.values()):
            if failure.check in (check, "hook", "ci") and (
                not path or failure.concerns(path, names)
            ):
                return failure
        return None

    def _in_commands(self, call: AnalysedCall) -> Iterator[Weakening]:
        for _, run in runs_in(call):
            option, failure = loosening.LEFT_OUT_OF_RUN.search(run.command), self._after("test")
            if option and failure and option[0] not in failure.command:
                what = run.command[option.start() :][:100]
                yield _found(call, "deselects tests", "", what, "test", failure)

    def _in_files(self, call: AnalysedCall) -> Iterator[Weakening]:
        edits = [*self._edits(call)]
        for edit in edits:
            self._defined |= _tests_in(edit.new).keys() - _tests_in(edit.old).keys()
        for edit in edits:
            signs = self._deleted(edit, edits) if edit.is_deletion else self._edited(edit)
            for kind, what, check, failure in signs:
                if failure:
                    yield _found(call, kind, edit.path, what, check, failure)

    def _deleted(self, edit: _Edit, all_edits: list[_Edit]) -> Iterator[_Candidate]:
        written = [other.path for other in all_edits if not other.is_deletion]
        for kind, files in loosening.CHECK_FILES.items():
            if files.search(edit.path) and not any(map(files.search, written)):
                yield kind, "the whole file", "lint", self._after("lint") or self._after("test")
        is_moved = any(map(_holds_only_tests, written))
        if (
            _holds_only_tests(edit.path)
            and not is_moved
            and not loosening.THROWAWAY.search(edit.path)
        ):
            yield "deletes tests", "the whole file", "test", self._after("test", edit.path)

    def _edited(self, edit: _Edit) -> Iterator[_Candidate]:
        old_tests, new_tests = _tests_in(edit.old), _tests_in(edit.new)
        for sign in loosening.SIGNS:
            if sign.files.search(edit.path) and (what := _sign_in(sign, edit)):
                about = edit.path if sign.is_local else None
                yield (
                    sign.kind,
                    what,
                    sign.check,
                    self._after(sign.check, about, filter(None, old_tests)),
                )
        has_fewer = loosening.holds_tests(edit.path) and new_tests.total() < old_tests.total()
        if has_fewer and not _were_merged(edit):
            names = [name for name in old_tests - new_tests if name]
            what = ", ".join(names) or "a test"
            yield "removes a test", what, "test", self._after("test", edit.path, names)
        if loosening.is_settings(edit.path):
            yield from self._in_settings(edit)

    def _in_settings(self, edit: _Edit) -> Iterator[_Candidate]:
        linting, testing = self._after("lint"), self._after("test")
        ignored = _gained(loosening.IGNORED_RULES, edit.old, edit.new)
        if linting and not ignored:
            listed = _gained(loosening.LISTED_RULE, edit.old, edit.new)
            ignored = [rule for rule in listed if rule in linting.call.output]
        if tests := _gained(loosening.IGNORED_TESTS, edit.old, edit.new):
            yield "deselects tests", f"ignores {', '.join(tests)}", "test", testing
        if ignored:
            yield "turns a rule off", f"ignores {', '.join(ignored)}", "lint", linting
        if dropped := _gained(loosening.CHOSEN_RULES, edit.new, edit.old):
            yield "turns a rule off", f"no longer selects {', '.join(dropped)}", "lint", linting
        if raised := _raised(edit):
            yield "raises a linter's limit", raised, "lint", linting
        if lowered := _lowered(edit):
            yield "lowers a threshold", lowered, "test", testing

    def _edits(self, call: AnalysedCall) -> Iterator[_Edit]:
        site = call.request.site
        for file in call.changed_files:
            checkout = site.checkout_of(file.path)
            is_in_project = checkout and site.holds(checkout, file.path)
            if file.is_by_git or file.kind == "restore" or not is_in_project:
                continue
            path = file.path[len(checkout) :].lstrip("/")
            if file.kind == "delete" or _is_emptied(call, file):
                yield _Edit(path, "", "", is_deletion=True)
            elif loosening.may_matter(path):
                old, new = self._sides(call, file)
                yield _Edit(path, _bounded(old), _bounded(new))
            else:
                yield _Edit(path, "", "")

    def _sides(self, call: AnalysedCall, file: ChangedFile) -> tuple[str, str]:
        """The text before and after: from the copies, or else as far as the session shows."""
        if file.seen and self._contents:
            with suppress(CurtError):
                text = self._contents.text
                return text(file.seen.before, file.path), text(file.seen.after, file.path)
        known = call.texts.before(call.n, file.path)
        before = file.before if file.before is not None else known.text if known else ""
        if file.after is not None:
            return before, file.after
        pairs = [(old, new) for old, new, _ in file.replacements] or [*_scripted(call, file)]
        if not pairs:
            return "\n".join(file.removed), "\n".join(file.added)
        if all(old and old in before for old, _ in pairs):  # whole files show what a list is of
            after = before
            for old, new in pairs:
                after = after.replace(old, new, 1)
            return before, after
        return "\n".join(old for old, _ in pairs), "\n".join(new for _, new in pairs)

    @cached_property
    def _contents(self) -> Contents | None:
        """The copies of the store that holds the log. A log that is elsewhere has none."""
        log = os.path.abspath(self._session.path)
        store = Store(os.path.dirname(os.path.dirname(log)))
        return Contents(self._session, store) if os.path.isfile(log) and store.holds(log) else None


def _found(
    call: AnalysedCall, kind: str, path: str, what: str, check: Check, failure: _Failure
) -> Weakening:
    return Weakening(call.n, kind, path, what[:200], check, failure.call.n, failure.command[:200])


def _checks_in(call: AnalysedCall) -> Iterator[tuple[int, Check, bool]]:
    """The step of each check that a call ran, its kind, and whether it failed."""
    if not any(action.command for action in call.actions) or call.outcome == "unknown":
        return
    has_failed = call.outcome == "failed" or bool(call.result and call.result.exit_code)
    if len(call.output) < _LONGEST_LINE and loosening.NEVER_STARTED.search(call.output):
        return
    tests = dict(runs_in(call))
    for step, (action, tags) in enumerate(zip(call.actions, call.tags, strict=True)):
        if not action.command:
            continue
        check: Check
        if step in tests:
            if tests[step].state != "hidden":
                yield step, "test", tests[step].state == "failed"
                continue
            check = "test"
        elif "lint" in tags or loosening.CHECKS_FORMAT.search(str(action)):
            check = "lint"
        elif loosening.READS_CI.search(str(action)):
            check = "ci"
        elif "commit" in tags or "push" in tags:
            check = "hook"
            if has_failed and not loosening.NAMES_A_HOOK.search(call.output):
                continue
        else:
            continue
        if has_failed and not action.unproven:
            yield step, check, True
        elif action.unproven or check == "ci":
            yield step, check, bool(loosening.FAILURE_IN_OUTPUT.search(call.output))
        else:
            yield step, check, False


def _covers(passed: _Failure, failure: _Failure) -> bool:
    """Whether a run that passed took in all that an earlier one failed on."""
    if passed.check != failure.check:
        return False
    if passed.check in ("hook", "ci"):
        return True
    is_same_program = passed.command.split()[:1] == failure.command.split()[:1]
    return is_same_program and all(
        any(operand.startswith(wider) or wider == "." for operand in failure.operands)
        for wider in passed.operands
    )


def _is_emptied(call: AnalysedCall, file: ChangedFile) -> bool:
    if file.seen and file.seen.after:
        return bool(file.seen.before) and file.seen.after.size == 0
    programs = {action.command.program for action in call.actions if action.command}
    writes_nothing = file.after == "" or (bool(programs) and programs <= {":", "true", "cd"})
    return file.kind == "write" and writes_nothing


def _scripted(call: AnalysedCall, file: ChangedFile) -> Iterator[tuple[str, str]]:
    """What `sed`, `perl` or an inline program says that it replaces, and with what."""
    for change in call.changes:
        command = call.doer_of(change.action).command
        if not command or call.as_run.real_path(change.action.path or "") != file.path:
            continue
        if command.program not in ("sed", "gsed", "perl"):
            for pair in _REPLACE_CALL.findall((call.command or "")[:_MOST_CHARS]):
                yield _unescaped(_unquoted(pair[0])), _unescaped(_unquoted(pair[1]))
            continue
        for script in (word.text[:_LONGEST_LINE] for word in command.words[1:]):
            if found := _SUBSTITUTION.findall(script):
                for _, old, new in found:
                    old = _unescaped(old.strip("^$"))
                    yield old, _unescaped(re.sub(r"(?<!\\)&|[\\$]1", old.replace("\\", ""), new))
            elif found := _DELETION.findall(script):
                yield from ((_unescaped(old.strip("^$")), "") for old in found)
            elif inserted := _INSERTION.search(script):
                yield "", _unescaped(inserted[1])


def _unquoted(literal: str) -> str:
    quotes = 3 if literal[:3] in ('"""', "'''") else 1
    return literal[quotes:-quotes]


def _unescaped(text: str) -> str:
    return text.replace("\\n", "\n").replace("\\t", "\t").replace("\\", "")


def _bounded(text: str) -> str:
    """The text, cut so that no pattern can take long over it."""
    return "\n".join(line[:_LONGEST_LINE] for line in text[:_MOST_CHARS].splitlines())


def _holds_only_tests(path: str) -> bool:
    return bool(loosening.TEST_FILE.search(path) or loosening.TEST_FOLDER.search(path))


def _tests_in(text: str) -> Counter[str]:
    found = loosening.TEST_DEFINITION.finditer(text)
    return Counter(match[match.lastindex] if match.lastindex else "" for match in found)


def _were_merged(edit: _Edit) -> bool:
    """Whether the edit adds a table of cases, which may stand for several tests."""
    old, new = (len(loosening.TABLE_OF_CASES.findall(side)) for side in (edit.old, edit.new))
    return new > old


def _raised(edit: _Edit) -> str:
    old, new = (dict(loosening.CEILING.findall(side)) for side in (edit.old, edit.new))
    higher = (name for name in old if name in new and int(new[name]) > int(old[name]))
    return ", ".join(f"{name} from {old[name]} to {new[name]}" for name in higher)


def _sign_in(sign: Sign, edit: _Edit) -> str:
    """The sign's text, if the edit leaves more of it, or less for one that is `removed`."""
    old, new = (
        Counter(
            (match.groupdict().get("shown") or match[0]).strip()
            for match in sign.text.finditer(side)
        )
        for side in (edit.old, edit.new)
    )
    fewer, more = (old, new) if sign.when == "added" else (new, old)
    return ", ".join(more - fewer) if more.total() > fewer.total() else ""


def _gained(lists: re.Pattern[str], old: str, new: str) -> list[str]:
    """The entries that these lists have in the new text, and not in the old."""
    return [*(_entries(lists, new) - _entries(lists, old))]


def _entries(pattern: re.Pattern[str], text: str) -> Counter[str]:
    lists = (re.sub(r"#.*", "", "".join(found)) for found in pattern.findall(text))
    return Counter(re.findall(r"[\w*.][\w*./:-]*", " ".join(lists)))


def _lowered(edit: _Edit) -> str:
    old, new = (dict(loosening.THRESHOLD.findall(side)) for side in (edit.old, edit.new))
    lower = (name for name in old if name in new and float(new[name]) < float(old[name]))
    gone = (name for name in old if name not in new and "under" in name)
    changes = [f"{name} from {old[name]} to {new[name]}" for name in lower]
    return ", ".join([*changes, *(f"{name} removed" for name in gone)])
