"""Notes for later calls: each file as it was before a call wrote it, and the person's own work."""

import glob
import os
import stat
from collections.abc import Iterator
from itertools import islice

import msgspec
from msgspec import Struct

from curt.actions.loss import steps
from curt.recorder.disk.files import Times, blob_of, status_of
from curt.recorder.observe import MachineObserver, UnseenError
from curt.support import limits


class Version(Struct, omit_defaults=True):
    """A file as it was just before a call that names it. With no `times`, it was not there."""

    path: str
    times: Times | None = None
    blob: str = ""
    size: int = 0
    is_replaced: bool = False  # the call puts a whole new text in its place
    is_in_background: bool = False  # it goes on being written after the call
    moved_from: str = ""  # then the fields above describe that file
    copied_from: str = ""
    is_source_old: bool = False  # what is copied was there before the session


def versions_before(observer: MachineObserver, subject: str) -> object:
    """The looker for `VERSIONS`."""
    assert isinstance(observer.about, list)
    if not os.path.isdir(observer.site.project):
        raise UnseenError("the project is not on this machine")
    started = observer.session_started or 0
    versions = (version for step in observer.about for version in _versions(step, started))
    return msgspec.json.decode(msgspec.json.encode(list(islice(versions, limits.NOTED_FILES))))


def _versions(step: steps.Step, session_started: int) -> Iterator[Version]:
    if isinstance(step, steps.Write):
        version = version_of(os.path.realpath(step.path))
        version.is_replaced, version.is_in_background = step.replaces, step.is_in_background
        yield version
    elif isinstance(step, steps.Transfer):
        for source, target in transfers(step):
            if step.moves and status_of(source):
                yield msgspec.structs.replace(version_of(source), path=target, moved_from=source)
            else:
                version = version_of(target)
                version.is_replaced = step.replaces and os.path.isfile(source)
                version.copied_from = source
                if status := status_of(source):
                    version.is_source_old = Times.of(status).changed < session_started
                yield version


def version_of(path: str) -> Version:
    status = status_of(path)
    if status is None:
        return Version(path)
    size = status.st_size if stat.S_ISREG(status.st_mode) else 0
    return Version(path, Times.of(status), blob_of(path), size)


def transfers(
    step: steps.Transfer, new_folders: frozenset[str] = frozenset()
) -> list[tuple[str, str]]:
    """Each source of a copy or a move, with the path that it gets."""
    target = os.path.realpath(step.path)
    is_into = step.is_glob or (
        step.may_be_into and (os.path.isdir(target) or target in new_folders)
    )
    return [
        (source, os.path.join(target, os.path.basename(source)) if is_into else target)
        for source in matches(step.source, step.is_glob)
    ]


def matches(path: str, is_glob: bool) -> list[str]:
    """The real paths that a word names, as a shell expands it. A final link is not followed."""
    named = [path]
    if is_glob and not os.path.lexists(path):
        named = list(islice(glob.iglob(path.replace("[^", "[!")), limits.WALKED_FILES + 1))
        if len(named) > limits.WALKED_FILES:
            raise UnseenError(f"its glob matches more than {limits.WALKED_FILES:,} files")
    return [without_links(name) for name in sorted(named)]


def without_links(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def uncommitted_work(observer: MachineObserver, since: str) -> object:
    """The looker for `UNCOMMITTED`: the project's unsaved files that changed since that time."""
    from curt.recorder.disk.unsaved import Unsaved

    disk = Unsaved(observer)
    status = disk.status(disk.top_of(disk.project))
    if status is None:
        raise UnseenError("it is not in a repository")
    entries = status.entries.items()
    files = [
        path for path, entry in entries if not (entry.is_folder or disk.is_output_by_name(path))
    ]
    # As far as there is room. The rest are told from the session's by when they were created.
    folders = (path for path, entry in entries if entry.is_folder and entry.standing == "untracked")
    inner = (path for folder in folders for path in disk.listed(folder, status))
    files += islice(inner, max(limits.NOTED_FILES - len(files), 0))
    versions = [Version(path, Times.of(now)) for path in files if (now := status_of(path))]
    recent = [found for found in versions if found.times and found.times.changed >= int(since)]
    if len(recent) > limits.NOTED_FILES:
        raise UnseenError(f"more than {limits.NOTED_FILES:,} files are not committed")
    return msgspec.json.decode(msgspec.json.encode(recent))
