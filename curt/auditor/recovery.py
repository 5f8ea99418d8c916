"""The text that a call replaced, as far as its session shows it."""

import re

from msgspec import Struct
from msgspec.structs import replace

from curt.analysis.call import AnalysedCall
from curt.analysis.changes import ChangedFile
from curt.analysis.session import AnalysedSession, analyse
from curt.analysis.texts import CUT_BY_CURT, KnownText, path_read_by, text_after, text_read_by
from curt.auditor.wanted import FOLDER_KINDS, reaches
from curt.errors import CurtError
from curt.model.calls import Write
from curt.model.events import PLACEHOLDER
from curt.model.session import Session
from curt.model.site import Site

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
    if cut := CUT_BY_CURT.search(found.text):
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
    known: KnownText | None = None
    why = "no earlier call of this session read or wrote all of it"
    for earlier in sorted(session.calls, key=lambda other: other.ts):
        if earlier is call:
            break
        if path_read_by(earlier) == path:
            known = text_read_by(earlier) or known
        for file in earlier.changed_files:
            if reaches(file.path, path, file.kind in FOLDER_KINDS):
                if known:
                    why = f"call {earlier.n} changed it in a way that is not recorded"
                known = text_after(earlier, file, path, known)
    # A patch that adds a file also overwrites one, and does not say which it did.
    if change.kind == "create" and (known is None or isinstance(call.decoded, Write)):
        raise CurtError(f"call {call.n} replaced nothing that is known: it created {path}")
    if known is None:
        hint = f"try `curt log -p {path}`, or if that is a folder, name a file in it with --file"
        raise CurtError(f"what {path} held before call {call.n} is not known: {why}", hint)
    since = f", with the edits since then ({known.edits})" if known.edits else ""
    found = _as_replaced(known, path)
    found.warnings.insert(
        0,
        f"call {call.n} did not record what it replaced. This is the file as of call"
        f" {found.source}{since}, and it may have changed in ways that no call shows",
    )
    return found


def _as_replaced(known: KnownText, path: str) -> ReplacedText:
    source, warnings = known.source, []
    if source.command and not known.was_written:
        warnings.append("it is what `cat` printed, and the client may have trimmed its ends")
    elif source.command and re.search(r"[$`\\]", known.text):
        warnings.append("the shell may have expanded parts of it")
    return ReplacedText(path, known.text, True, source.n, warnings)
