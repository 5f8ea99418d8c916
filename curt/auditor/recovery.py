"""The text that a call replaced, as far as its session shows it."""

import re

from msgspec import Struct
from msgspec.structs import replace

from curt.analysis.call import AnalysedCall
from curt.analysis.changes import ChangedFile
from curt.analysis.session import AnalysedSession, analyse
from curt.auditor.wanted import FOLDER_KINDS, reaches
from curt.errors import CurtError
from curt.model.calls import Read, Replacement, Write
from curt.model.events import NOT_KEPT, PLACEHOLDER
from curt.model.profiles import PROFILES, tool_named
from curt.model.session import Session
from curt.model.site import Site
from curt.model.tools import ReadTool

_NUMBERED = re.compile(r"(?m)^ *(\d+)[→\t](.*)$")
_CUT_BY_CURT = re.compile(r"\n\[curt cut (\d+) bytes\]\n")
_CUT_BY_CLIENT = re.compile(
    "|".join(note for profile in PROFILES.values() for note in profile.truncation_notes)
)
_NONE_SEEN = "changed no file that curt can see"
_NO_CHANGE = {
    "refused": "was refused, so it replaced nothing",
    "failed": f"failed, and {_NONE_SEEN}",
}


class ReplacedText(Struct):
    """What a file held before a call changed it."""

    path: str
    text: str
    is_whole: bool  # if not, `text` is only the parts that an edit took out
    source: int  # the call that shows it
    warnings: list[str] = []


def replaced_by(session: Session, n: int, path: str | None = None) -> ReplacedText:
    """The text that call `n` replaced. `path` picks one of several files.

    If the text is not known, this raises an error that says why.
    """
    session = analyse(session)
    call = session.calls[n - 1]
    changes = call.changed_files
    if not changes:
        raise CurtError(f"call {n} {_NO_CHANGE.get(call.outcome, _NONE_SEEN)}")
    chosen = _changes_to(changes, path, session.site) if path else changes
    if len(chosen) != 1:
        problem = f"changed {len(chosen)} files" if chosen else f"did not change {path}"
        paths = ", ".join(session.site.shorten(file.path) for file in (chosen or changes)[:20])
        raise CurtError(f"call {n} {problem}", f"choose with --file: {paths}")
    [change] = chosen
    if change.before is not None:
        found = ReplacedText(change.path, change.before, True, n)
    elif change.removed:
        found = _removed_parts(change, n)
    elif change.replacements:
        raise CurtError(f"call {n} replaced nothing: it only added to {change.path}")
    else:
        found = _from_earlier_calls(session, call, change)
    if secrets := len(re.findall(PLACEHOLDER, found.text)):
        found.warnings.append(f"the text was redacted: put back each REDACTED-... ({secrets})")
    if cut := _CUT_BY_CURT.search(found.text):
        found.warnings.append(f"the text was cut: {int(cut[1]):,} bytes of its middle are missing")
    if call.outcome != "ok":
        found.warnings.append(f"call {n} may have changed nothing: its outcome is {call.outcome}")
    return found


def _changes_to(changes: list[ChangedFile], given: str, site: Site) -> list[ChangedFile]:
    """The change that covers `given` as a path in the project, or else those that end with it."""
    path = site.resolve(given)
    for file in changes:
        if reaches(file.path, path, file.kind in FOLDER_KINDS):
            return [replace(file, path=path)]
    return [file for file in changes if file.path.endswith(f"/{given}")]


def _removed_parts(change: ChangedFile, n: int) -> ReplacedText:
    *others, last = change.removed
    text = "".join(part.removesuffix("\n") + "\n" for part in others) + last
    what = f"the {len(change.removed)} separate parts" if others else "the part"
    warning = f"this is only {what} that the edit replaced, not all of {change.path}"
    return ReplacedText(change.path, text, False, n, [warning])


def _from_earlier_calls(
    session: AnalysedSession, call: AnalysedCall, change: ChangedFile
) -> ReplacedText:
    """The last whole read or write of the file, with the edits since then made again."""
    path = change.path
    known: ReplacedText | None = None
    why = "no earlier call of this session read or wrote all of it"
    edits = 0
    for earlier in sorted(session.calls, key=lambda other: other.ts):
        if earlier is call:
            break
        if read := _whole_read(earlier, path):
            known, edits = read, 0
        for file in earlier.changed_files:
            if not reaches(file.path, path, file.kind in FOLDER_KINDS):
                continue
            is_sure = earlier.outcome == "ok" and file.path == path
            if is_sure and file.after is not None:
                known, edits = _written(earlier, file.path, file.after), 0
            elif is_sure and known and (text := _edited(known.text, file.replacements)) is not None:
                known.text, edits = text, edits + 1
            elif known:
                known, why = None, f"call {earlier.n} changed it in a way that is not recorded"
    # A patch that adds a file also overwrites one, and does not say which it did.
    if change.kind == "create" and (known is None or isinstance(call.decoded, Write)):
        raise CurtError(f"call {call.n} replaced nothing that is known: it created {path}")
    if known is None:
        hint = f"try `curt log -p {path}`, or if that is a folder, name a file in it with --file"
        raise CurtError(f"what {path} held before call {call.n} is not known: {why}", hint)
    since = f", with the edits since then ({edits})" if edits else ""
    known.warnings.insert(
        0,
        f"call {call.n} did not record what it replaced. This is the file as of call"
        f" {known.source}{since}, and it may have changed in ways that no call shows",
    )
    return known


def _written(call: AnalysedCall, path: str, text: str) -> ReplacedText:
    may_expand = call.command and re.search(r"[$`\\]", text)
    warnings = ["the shell may have expanded parts of it"] if may_expand else []
    return ReplacedText(path, text, True, call.n, warnings)


def _edited(text: str, replacements: list[Replacement]) -> str | None:
    """The text after the replacements, or None if the place of any of them is uncertain."""
    for old, new, everywhere in replacements:
        if not old or old not in text or (text.count(old) > 1 and not everywhere):
            return None
        text = text.replace(old, new)
    return text if replacements else None


def _whole_read(call: AnalysedCall, path: str) -> ReplacedText | None:
    if call.outcome != "ok" or call.output.startswith(NOT_KEPT):
        return None
    if [action.real or action.path for action in call.actions if action.op == "read"] != [path]:
        return None
    if isinstance(read := call.decoded, Read) and read.shows_text:
        text = _as_read(call, read)
        return None if text is None else ReplacedText(path, text, True, call.n)
    is_cat = re.fullmatch(r"cat +(?!-)([^\s|&;<>]+|'[^']+'|\"[^\"]+\")\s*", call.command or "")
    if is_cat and not _CUT_BY_CLIENT.search(call.output):
        warning = "it is what `cat` printed, and the client may have trimmed its ends"
        return ReplacedText(path, call.output, True, call.n, [warning])
    return None


def _as_read(call: AnalysedCall, read: Read) -> str | None:
    """The file that Read gave, if it gave all of it. Some transcripts have only numbered lines."""
    if call.read_all_lines is not None:
        return call.output if call.read_all_lines else None
    numbered = _NUMBERED.findall(call.output)
    lines = [text for _, text in numbered]
    is_unbroken = [int(number) for number, _ in numbered] == list(range(1, len(lines) + 1))
    tool = tool_named(call.tool)
    is_limited = read.is_partial or (isinstance(tool, ReadTool) and tool.may_have_cut(lines))
    return "\n".join(lines) if lines and is_unbroken and not is_limited else None
