from collections.abc import Iterator

from rich.text import Text

from curt.report.wording import count
from curt.sources.importing import ImportReport
from curt.store.store import Store
from curt_cli.terminal import line


def draw_import(report: ImportReport, store: Store, has_paths: bool) -> Iterator[Text]:
    if not report.files:
        where = (
            "there"
            if has_paths
            else "in ~/.claude or ~/.codex, or where CLAUDE_CONFIG_DIR and CODEX_HOME point"
        )
        yield Text(f"Found no sessions {where}.")
        return
    read = f"{count(report.files, 'file')}"
    read += f", {report.unchanged_files:,} unchanged" if report.unchanged_files else ""
    read += f", {report.failed:,} failed" if report.failed else ""
    if not report.new_sessions and not report.updated_sessions:
        yield Text(f"Nothing {'was imported' if report.failed else 'new'} ({read}).")
        return
    sessions = count(report.new_sessions, "new session")
    sessions += f" and {report.updated_sessions:,} updated" if report.updated_sessions else ""
    yield Text(f"Imported {count(report.calls, 'call')}: {sessions} ({read}).", "bold")
    yield line(f"They are in {store.sessions}. Try `curt ls`.")
