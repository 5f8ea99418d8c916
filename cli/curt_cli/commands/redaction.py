from typing import Annotated

from typer import Option

from curt.errors import CurtError
from curt.store.store import Store
from curt_cli import options
from curt_cli.output import emit
from curt_cli.terminal import note


def command(
    add: Annotated[
        list[str] | None,
        Option(metavar="REGEX", help="Redact what this matches, or only its group `secret`."),
    ] = None,
    remove: Annotated[list[str] | None, Option(metavar="REGEX", help="Drop this pattern.")] = None,
    enabled: Annotated[
        bool | None, Option("--on/--off", help="Redact secrets, or store them as they are.")
    ] = None,
    outputs: Annotated[
        bool | None, Option("--outputs/--no-outputs", help="Keep what tools return, or do not.")
    ] = None,
    copies: Annotated[
        bool | None,
        Option("--copies/--no-copies", help="Keep copies of files for `curt restore`, or do not."),
    ] = None,
    copy_file_mb: Annotated[
        int | None, Option(metavar="N", min=1, max=200, help="Copy no file larger than this.")
    ] = None,
    copy_total_mb: Annotated[
        int | None, Option(metavar="N", min=16, max=1_000_000, help="The room for all copies.")
    ] = None,
    copy_days: Annotated[
        int | None, Option(metavar="N", min=1, max=10_000, help="Keep an unused copy this long.")
    ] = None,
    form: options.TextOrJson = "text",
    store: options.StoreFolder = None,
) -> None:
    """Show or change what the store keeps out. It applies to the hook, import and run alike."""
    from msgspec.structs import replace

    from curt.redaction.redactor import check_pattern
    from curt_cli.views.maintenance import draw_redaction

    old = Store(store).redaction()
    removed = remove or []
    if absent := next((pattern for pattern in removed if pattern not in old.patterns), None):
        raise CurtError(f"there is no pattern `{absent}`")
    patterns = dict.fromkeys([*old.patterns, *map(check_pattern, add or [])])
    given = {
        "enabled": enabled,
        "patterns": tuple(pattern for pattern in patterns if pattern not in removed),
        "outputs": outputs,
        "copies": copies,
        "copy_file_mb": copy_file_mb,
        "copy_total_mb": copy_total_mb,
        "copy_days": copy_days,
    }
    new = replace(old, **{name: value for name, value in given.items() if value is not None})
    if copies and not new.outputs:
        raise CurtError("copies are not kept while outputs are not", "add --outputs")
    if new != old:
        Store(store).set_redaction(new)
        note("This applies from now on. `curt scrub` applies it to what is stored already.")
    if old.keeps_copies and not new.keeps_copies:
        note("The copies kept so far stay until they expire, or until `curt scrub` deletes them.")
    emit(form, None, json=lambda: new, text=lambda: draw_redaction(new))
