"""`curt show --before`: the text that a call replaced in one file."""

from msgspec import Struct

from curt.analysis.call import AnalysedCall
from curt.analysis.changes import ChangedFile
from curt.auditor.recovery import UNSEEN, Origin, PastFiles
from curt.errors import CurtError
from curt.model.files import FileChange
from curt.model.session import Session
from curt.redaction import contents
from curt.store.store import Store

_NONE_SEEN = "changed no file that curt can see"
_NO_CHANGE = {
    "refused": "was refused, so it replaced nothing",
    "failed": f"failed, and {_NONE_SEEN}",
}
_MOST_LISTED = 20


class ReplacedText(Struct):
    """What a file held before a call changed it."""

    path: str
    text: str  # bytes that are not UTF-8 are surrogate escapes
    is_whole: bool  # if not, `text` is only the parts that an edit took out
    source: int  # the call that shows it
    warnings: list[str] = []
    origin: Origin = "session"


def why_no_change(call: AnalysedCall) -> str:
    return f"call {call.n} {_NO_CHANGE.get(call.outcome, _NONE_SEEN)}"


def replaced_by(session: Session, n: int, store: Store, path: str | None = None) -> ReplacedText:
    """The text that call `n` replaced. `path` picks one of several files.

    If the text is not known, this raises an error that says why.
    """
    files = PastFiles(session, store)
    call = files.session.calls[n - 1]
    change = _chosen(files, call, path)
    if change.before is None:
        raise CurtError(f"call {n} replaced nothing that is known: it created {change.path}")
    named = (file for file in call.changed_files if files.real(file.path) == change.path)
    edit = next((file for file in named if file.removed or file.replacements), None)
    try:
        version = files.before(call, change.path, change.before)
    except CurtError as error:
        if edit is None:
            hint = f"try `curt log -p {change.path}`"
            raise CurtError(f"{change.path}: {error.message}", error.hint or hint) from None
        version = None
    # What an edit says that it took out is certain, where a whole file would be a guess.
    if edit and (version is None or change.before == UNSEEN or version.origin == "session"):
        found = _removed_parts(edit, n)
    else:
        assert version is not None
        data = version.data
        if version.origin == "git":  # all else has been through redaction
            clean = contents.redacted(data, store.read_only_redactor(), change.path)
            if clean is None:
                raise CurtError(f"{change.path} holds credentials", "`curt restore` puts it back")
            data = clean
        text = data.decode(errors="surrogateescape")
        found = ReplacedText(
            change.path, text, True, version.source, version.warnings, version.origin
        )
        if version.is_link:
            found.warnings.append("it was a link, and this is where it led")
    if lines := contents.placeholder_lines(found.text.encode(errors="surrogateescape")):
        found.warnings.append(f"the text was redacted: {about_placeholders(lines)}")
    if call.outcome != "ok" and call.real_changes is None:
        found.warnings.append(f"call {n} may have changed nothing: its outcome is {call.outcome}")
    return found


def about_placeholders(lines: tuple[int, ...]) -> str:
    numbers = ", ".join(map(str, lines[:_MOST_LISTED])) + (", ..." if lines[_MOST_LISTED:] else "")
    return f"put back the secret for each REDACTED-... on line{'s' if lines[1:] else ''} {numbers}"


def _chosen(files: PastFiles, call: AnalysedCall, given: str | None) -> FileChange:
    changes = files.changes(call)
    if not changes:
        raise CurtError(why_no_change(call))
    chosen = changes
    if given:
        path = files.real(files.session.site.resolve(given))
        chosen = [change for change in changes if change.path == path]
        chosen = chosen or [change for change in changes if change.path.endswith(f"/{given}")]
    elif replaced := [change for change in changes if change.before]:
        chosen = replaced
    if len(chosen) != 1:
        problem = f"changed {len(chosen)} files" if chosen else f"did not change {given}"
        names = (change.path.removeprefix(f"{files.project}/") for change in chosen or changes)
        hint = f"choose with --file: {', '.join([*names][:_MOST_LISTED])}"
        raise CurtError(f"call {call.n} {problem}", hint)
    return chosen[0]


def _removed_parts(change: ChangedFile, n: int) -> ReplacedText:
    if not change.removed:
        raise CurtError(f"call {n} replaced nothing: it only added to {change.path}")
    *others, last = change.removed
    text = "".join(part.removesuffix("\n") + "\n" for part in others) + last
    what = f"the {len(change.removed)} separate parts" if others else "the part"
    warning = f"this is only {what} that the edit replaced, not all of {change.path}"
    return ReplacedText(change.path, text, False, n, [warning])
