"""`curt export --to bundle`: logs as they are, with a manifest that can be signed."""

import os
import stat
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import chain, count
from pathlib import Path
from typing import IO

from curt.errors import CurtError, describe
from curt.log.read import parse_log
from curt.model.events import STUB, Note
from curt.model.session import Session
from curt.model.summary import moment
from curt.sources import bundle
from curt.sources.bundle import Gaps, ListedLog, Manifest
from curt.sources.gather import Part
from curt.sources.importing import ImportReport, agents_history, import_files
from curt.sources.locate import is_log_or_member, locate
from curt.sources.output_file import open_output
from curt.sources.selection import Report, Selection
from curt.store.store import SUFFIX, Store, file_stem
from curt.store.verify import verify_data
from curt.support import limits, signatures
from curt.support.codec import pretty_json
from curt.support.files import PRIVATE_FILE, make_private_folder
from curt.support.workers import Workers
from curt.version import __version__

_MOST_LOGS = limits.ZIP_ENTRIES - 10  # the rest is for the manifest and the like


def export_bundle(
    selection: Selection,
    target: Path,
    key: Path | None,
    environment: Mapping[str, str],
    report: Report,
    workers: Workers,
) -> tuple[int, ImportReport]:
    """Complete the logs from transcripts, then bundle them. Returns how many, and the import."""
    if key:  # fail before the slow part
        signatures.require_ssh_keygen()
        key.stat()
    named = _named_logs(selection, report)  # before an import changes which one is `last`
    imported = _import_transcripts(selection, named, environment, workers)
    for problem in imported.problems:
        report(problem)
    created = datetime.now(UTC).replace(microsecond=0)
    manifest = Manifest(bundle.FORMAT, created, __version__, _options(selection), [], [])
    paths = named if selection.names else selection.store.logs()
    logs = _snapshots(paths, selection, manifest.left_out, report)
    if (first := next(logs, None)) is None:
        return 0, imported
    make_private_folder(str(target.parent))
    with open_output(target) as file:
        _write(file, chain([first], logs), manifest, key)
    return len(manifest.logs), imported


def _named_logs(selection: Selection, report: Report) -> list[str]:
    logs = []
    for file in locate(selection.names, selection.store, report) if selection.names else []:
        if selection.store.holds(file.path) or is_log_or_member(file.path):
            logs.append(file.path)
        elif file.is_expected:
            hint = "run `curt import` on it, and name its session"
            raise CurtError(f"{file.path} is not a curt log, and a bundle holds only logs", hint)
    return logs


def _import_transcripts(
    selection: Selection, named: list[str], environment: Mapping[str, str], workers: Workers
) -> ImportReport:
    """Import what the agents' history adds to the selected logs of the store.

    A session with no log comes in only if its project was asked for, so that nobody hands over
    work which they never meant to record.
    """
    store, keep = selection.store, selection.keep
    logs = filter(store.holds, named) if selection.names else store.logs()
    names = set(map(os.path.basename, logs))
    takes_new = bool(keep.project) and not selection.names

    def is_wanted(part: Part) -> bool:
        has_log = file_stem(part.session) + SUFFIX in names
        return has_log or (takes_new and keep.passes(part))

    history = agents_history(environment) if names or takes_new else []
    return import_files(history, store, workers, is_wanted) if history else ImportReport()


def _options(selection: Selection) -> dict[str, str]:
    keep = selection.keep
    since, until = moment(keep.since or 0), moment(keep.until or 0)
    options = {
        "sessions": "chosen by name" if selection.names else None,
        "since": since and since.isoformat(timespec="seconds"),
        "until": until and until.isoformat(timespec="seconds"),
        "project": _project_option(keep.project, selection.store),
        "agent": keep.agent,
    }
    return {name: value for name, value in options.items() if value}


def _project_option(project: str | None, store: Store) -> str | None:
    if project and os.path.isdir(project):
        project = os.path.abspath(project)
    return project and store.read_only_redactor().text(project)


def _snapshots(
    paths: Iterable[str], selection: Selection, left_out: list[str], report: Report
) -> Iterator[tuple[ListedLog, bytes]]:
    """Each selected log. It is read once, under its lock, so its entry describes these bytes."""
    taken: set[str] = set()
    for path in paths:
        try:
            data = bundle.read_bytes(path)
            session = parse_log(data, path)
        except (CurtError, OSError) as error:
            if selection.names:
                raise
            report(f"left out: {describe(error)}")
            left_out.append(os.path.basename(path))
            continue
        if selection.keep.passes(session):
            for problem in session.problems:
                report(f"{path}: {problem}")
            yield _entry(_free_name(session.id, taken), session, data), data
        elif not session.lines:
            report(f"left out: {path} has lost its header, so no filter can select it")
            left_out.append(os.path.basename(path))


def _free_name(session: str, taken: set[str]) -> str:
    """A log's name in the bundle. It is numbered if the session has several logs."""
    stem = file_stem(session)
    stems = chain([stem], (f"{stem}-{number}" for number in count(2)))
    free = next(choice for choice in stems if choice.lower() not in taken)
    taken.add(free.lower())
    return f"sessions/{free}{SUFFIX}"


def _entry(name: str, session: Session, data: bytes) -> ListedLog:
    state = verify_data(data, session.path)
    calls = session.own_calls
    gaps = Gaps(
        lost_events=state.lost,
        unread_payloads=sum(isinstance(e, Note) and e.name == STUB for e in session.events),
        calls_from_transcripts=sum(call.event.origin == "transcript" for call in calls),
        calls_without_result=sum(call.result is None for call in calls),
    )
    return ListedLog(
        file=name,
        sha256=bundle.sha256(data),
        session=session.id,
        agent=session.agent,
        project=session.project,
        started=moment(session.started),
        ended=moment(session.ended),
        events=state.events,
        head=state.head,
        status=state.status,
        gaps=gaps,
        damage=state.damage,
        history=state.history,
    )


def _write(
    file: IO[bytes], logs: Iterable[tuple[ListedLog, bytes]], manifest: Manifest, key: Path | None
) -> None:
    """Write the logs, adding each to the manifest, and then the manifest."""
    with zipfile.ZipFile(file, "w") as archive:

        def add(name: str, data: bytes) -> None:
            entry = zipfile.ZipInfo(name, manifest.created.timetuple()[:6])
            entry.external_attr = (stat.S_IFREG | PRIVATE_FILE) << 16  # private when unzipped too
            archive.writestr(entry, data)

        for log, data in logs:
            if len(manifest.logs) == _MOST_LOGS:
                hint = "make several, with --since and --until"
                raise CurtError(f"a bundle holds at most {_MOST_LOGS:,} logs", hint)
            add(log.file, data)
            manifest.logs.append(log)
        text = pretty_json(manifest).encode() + b"\n"
        sums = bundle.checksums(text, manifest.logs)
        add(bundle.MANIFEST, text)
        add(bundle.CHECKSUMS, sums)
        if key:
            add(bundle.SIGNATURE, signatures.sign(sums, key))
