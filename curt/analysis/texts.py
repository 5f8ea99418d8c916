"""What a file held at each point of a session, as far as the session itself wrote or read it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from curt.actions.action import Action
from curt.analysis.changes import ChangedFile, changed_files
from curt.model.calls import Patch, Read, Replacement, Run, Write
from curt.model.events import NOT_KEPT
from curt.model.observations import IS_NEW, TEXT, Observation, Observer
from curt.model.profiles import PROFILES, tool_named
from curt.model.timeline import RecordedCall
from curt.model.tools import ReadTool
from curt.support import limits

if TYPE_CHECKING:
    from curt.analysis.call import AnalysedCall

CUT_BY_CURT = re.compile(r"\n\[curt cut (\d+) bytes\]\n")
_CUT_BY_CLIENT = re.compile(
    "|".join(note for profile in PROFILES.values() for note in profile.truncation_notes)
)
_NUMBERED = re.compile(r"(?m)^ *(\d+)[→\t](.*)$")
_PLAIN_CAT = re.compile(r"cat +(?!-)([^\s|&;<>]+|'[^']+'|\"[^\"]+\")\s*")
# Each starts with plain text, which makes a search many times quicker.
_SIGNS_OF_WRITING = (
    r">(?<!2>)",
    r"\*\*\* Add",
    r"tee\b(?<!\wtee)",
    r"apply_patch\b(?<!\wapply_patch)",
)
_KEEPS_THE_TEXT = {"chmod", "chown", "chgrp", "touch", "mkdir"}
# Commands that change files which they do not name.
_CHANGES_ANY_FILE = re.compile(
    r"(?:patch|unzip|git (?:pull|merge|rebase|apply|am|cherry-pick|revert|clean|switch|checkout"
    r"|reset|stash(?! list| show)))(?: |$)"
)
_NEW_BRANCH_OPTIONS = {"-b", "-c"}
_EVERY_FILE = "*"


class KnownText(NamedTuple):
    """All that a file holds."""

    text: str
    source: RecordedCall  # the call that wrote it or read it
    was_written: bool
    edits: int = 0  # those made since, which the text includes


def text_after(
    call: RecordedCall, change: ChangedFile, path: str, known: KnownText | None
) -> KnownText | None:
    """What a file holds after a change that may have reached it. None if that is not shown."""
    if call.outcome != "ok" or change.path != path:
        return None
    if change.after is not None:
        return KnownText(change.after, call, was_written=True)
    if known and (text := _edited(known.text, change.replacements)) is not None:
        return known._replace(text=text, edits=known.edits + 1)
    return None


def path_read_by(call: "AnalysedCall") -> str | None:
    """The file that a call reads, if it reads just one."""
    paths = [action.real or action.path for action in call.actions if action.op == "read"]
    return paths[0] if len(paths) == 1 else None


def text_read_by(call: RecordedCall) -> KnownText | None:
    """The text of that file, if the call's output is all of it."""
    if call.outcome != "ok" or call.output.startswith(NOT_KEPT):
        return None
    text = None
    if isinstance(read := call.decoded, Read) and read.shows_text:
        text = _as_read(call, read)
    elif _PLAIN_CAT.fullmatch(call.command or "") and not _CUT_BY_CLIENT.search(call.output):
        text = call.output
    return None if text is None else KnownText(text, call, was_written=False)


def _as_read(call: RecordedCall, read: Read) -> str | None:
    """The file that Read gave, if it gave all of it. Some transcripts have only numbered lines."""
    if call.read_all_lines is not None:
        return call.output if call.read_all_lines else None
    numbered = _NUMBERED.findall(call.output)
    lines = [text for _, text in numbered]
    is_unbroken = [int(number) for number, _ in numbered] == list(range(1, len(lines) + 1))
    tool = tool_named(call.tool, call.input)
    is_limited = read.is_partial or (isinstance(tool, ReadTool) and tool.may_have_cut(lines))
    return "\n".join(lines) if lines and is_unbroken and not is_limited else None


def _edited(text: str, replacements: list[Replacement]) -> str | None:
    """The text after the replacements, or None if the place of any of them is uncertain."""
    for old, new, everywhere in replacements:
        if not old or old not in text or (text.count(old) > 1 and not everywhere):
            return None
        text = text.replace(old, new)
    return text if replacements else None


class _Touch(NamedTuple):
    """One call's read of a file, or its change to one."""

    position: int  # of the call, in order of time
    change: ChangedFile | None  # None for a read


class SessionTexts:
    """Answers for the calls of one session. It goes through them once, and only when it is asked.

    `analysed` makes a passing analysis of a call. None is kept, so that no cycle holds the session.
    """

    def __init__(
        self,
        calls: Sequence[RecordedCall],
        analysed: Callable[[RecordedCall, "SessionTexts"], "AnalysedCall"],
    ) -> None:
        self._calls = sorted(calls, key=lambda call: call.ts)
        self._positions = {call.n: position for position, call in enumerate(self._calls)}
        self._analysed = analysed
        self._indexed = 0  # the calls before this position are in `_by_path` and `_by_pattern`
        self._by_path: dict[str, dict[int, _Touch]] = defaultdict(dict)
        self._by_pattern: dict[str, dict[int, _Touch]] = defaultdict(dict)
        self._latest: dict[str, tuple[int, KnownText | None]] = {}  # a position, and the text there

    def before(self, n: int | None, path: str) -> KnownText | None:
        """A file's text just before call `n`, or with None after all the calls."""
        if posixpath.basename(path) not in self._shown_names:
            return None
        end = len(self._calls) if n is None else self._positions[n]
        self._index_up_to(end)
        start, known = self._latest.get(path, (0, None))
        if start > end:
            start, known = 0, None
        for position, change in self._touches(path, range(start, end)):
            call = self._calls[position]
            known = text_after(call, change, path, known) if change else text_read_by(call) or known
        self._latest[path] = end, known
        if (
            not known
            or len(known.text) > limits.OBSERVED_FILE_BYTES
            or CUT_BY_CURT.search(known.text)
        ):
            return None
        return known._replace(text=known.text.removeprefix("\ufeff"))

    @cached_property
    def _shown_names(self) -> frozenset[str]:
        """Words, among which is the name of each file whose text a call may show."""
        names, words = set(), set()
        for call in self._calls:
            match call.decoded:
                case Read(path) | Write(path):
                    names.add(re.split(r"[/\\]", path)[-1])
                case Patch(text) | Run(text) if _may_show_a_text(text):
                    words.update(text.split())
        return frozenset([*names, *re.findall(r"[\w.@+-]+", " ".join(words))])

    def _index_up_to(self, end: int) -> None:
        for position in range(self._indexed, end):
            call = self._analysed(self._calls[position], self)
            if path := path_read_by(call):
                self._by_path[path][position] = _Touch(position, None)
            for change in _changes_to_texts(call):
                index = self._by_pattern if re.search(r"[*?[]", change.path) else self._by_path
                index[change.path][position] = _Touch(position, change)
            self._indexed = max(self._indexed, position + 1)

    def _touches(self, path: str, positions: range) -> list[_Touch]:
        """What those calls did to a file, or may have done by way of a folder or a pattern."""
        folders = [path[:at] or "/" for at, character in enumerate(path) if character == "/"]
        found = [*self._by_path.get(path, {}).values()]
        for folder in folders:
            found += (touch for touch in self._by_path.get(folder, {}).values() if touch.change)
        for pattern, touches in [*self._by_pattern.items()]:
            if pattern == path or any(fnmatchcase(name, pattern) for name in (path, *folders)):
                found += touches.values()
        within = (touch for touch in found if touch.position in positions)
        return sorted(within, key=lambda touch: touch.position)


class SessionObserver(Observer):
    """Answers for call `n`: what the hook observed, or else what the session showed before."""

    def __init__(self, known: Iterable[Observation], texts: SessionTexts, n: int) -> None:
        super().__init__(known)
        self._texts = texts
        self._n = n

    def _find_out(self, kind: str, subject: str) -> Observation:
        known = self._texts.before(self._n, subject) if kind in (TEXT, IS_NEW) else None
        if known and kind == TEXT:
            return Observation(kind, subject, known.text)
        if known and (known.was_written or known.edits):
            return Observation(kind, subject, True)
        return super()._find_out(kind, subject)


def _may_show_a_text(text: str) -> bool:
    """Whether a command line or a patch may show all that a file holds."""
    return text.startswith("cat ") or any(re.search(sign, text) for sign in _SIGNS_OF_WRITING)


def _changes_to_texts(call: "AnalysedCall") -> Iterator[ChangedFile]:
    """A call's changes, and then a pattern for each that it may have made to unnamed files."""
    if call.outcome == "refused":
        return
    changes = [
        change for change in call.suggested if not _keeps_the_text(call.doer_of(change.action))
    ]
    yield from changed_files(changes, call)
    if call.real_changes:
        yield from (file for file in call.changed_files if file.path not in call.suggested_files)
    for change in changes:
        if change.action.path is None:
            yield ChangedFile(change.action.outline or _EVERY_FILE, "write")
    if any(map(_may_change_any_file, call.actions)):
        yield ChangedFile(_EVERY_FILE, "write")


def _keeps_the_text(doer: Action) -> bool:
    return doer.command is not None and doer.command.program in _KEEPS_THE_TEXT


def _may_change_any_file(action: Action) -> bool:
    command = action.command
    if command is None or action.host:
        return "opaque" in action.names and not action.host
    operands = [word.text for word in command.operands]
    if command.options & _NEW_BRANCH_OPTIONS and operands[:1] in (["checkout"], ["switch"]):
        return command.words[-2].text not in _NEW_BRANCH_OPTIONS  # it starts at another commit
    return _CHANGES_ANY_FILE.match(" ".join([command.program, *operands[:2]])) is not None
