import os
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from curt.errors import CurtError
from curt.report.wording import count
from curt_cli import options
from curt_cli.output import emit, struct_grid
from curt_cli.terminal import complain, note, warn


def command(
    sessions: options.Sessions = None,
    expect: Annotated[
        str | None,
        Option(metavar="HEAD", help="A head kept elsewhere, or a file of earlier JSON output."),
    ] = None,
    should_repair: Annotated[
        bool, Option("--repair", help="Write what survives of one log to the new file -o.")
    ] = False,
    signers: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Require bundles, signed by a key in this allowed-signers file."
        ),
    ] = None,
    form: options.TableFormat = "text",
    output: options.OutputFile = None,
    store: options.StoreFolder = None,
) -> None:
    """Check that logs and bundles are intact, and print their heads. Exits 1 if one is not."""
    from curt.sources.bundle import is_bundle, unzipped_among
    from curt.sources.bundle_verify import unsigned, verify_bundle
    from curt.sources.upkeep import logs_to_verify
    from curt.store.verify import Verified, heads_of, kept_heads, missing, repair, verify
    from curt.support import signatures
    from curt_cli.views.maintenance import draw_verified

    if signers:
        signatures.require_ssh_keygen()
    allowed = signatures.read_signers(signers) if signers else None
    selection = options.select(sessions, store)
    logs = logs_to_verify(selection)
    kept = kept_heads(expect) if expect and os.path.exists(expect) else None
    is_mistyped = bool(sessions or signers or (store and not store.exists()))
    options.report_if_empty(len(logs), selection, is_error=is_mistyped and not kept)
    for folder in unzipped_among(logs):
        warn(f"{folder} is an unzipped bundle, so its manifest was not checked: verify the zip")
    bundles = set(filter(is_bundle, logs))
    if ((expect is not None and kept is None) or should_repair) and (len(logs) != 1 or bundles):
        raise CurtError("--expect HEAD and --repair take one log")
    if should_repair and output is None:
        raise CurtError("--repair never changes a log", "name a new file with -o")
    heads = expect if kept is None else heads_of(kept)
    reports: list[Verified] = []
    has_failed = False
    for path in logs:
        try:
            if path in bundles:
                reports += verify_bundle(path, allowed, None if isinstance(heads, str) else heads)
            else:
                reports.append(unsigned(verify(path, heads)) if signers else verify(path, heads))
        except CurtError as error:
            complain("error", str(error))
            has_failed = True
    gone = missing(kept or [], reports)
    if not sessions or any(map(os.path.isdir, sessions)):
        reports += gone
    elif gone:
        note(f"Not named, so not checked: {count(len(gone), 'log')} of {expect}.")
    if should_repair and not has_failed:
        repair(reports[0], str(output))
        note(f"Wrote a marked copy to {output}. Events that survive: {reports[0].events:,}.")
    if reports or not logs:
        emit(
            form,
            None if should_repair else output,
            json=lambda: reports,
            text=lambda: draw_verified(reports),
            csv=lambda: struct_grid(Verified, reports),
        )
    if has_failed:
        raise Exit(2)
    if any(report.status != "intact" for report in reports):
        raise Exit(1)
