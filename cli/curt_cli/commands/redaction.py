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
    form: options.TextOrJson = "text",
    store: options.StoreFolder = None,
) -> None:
    """Show or change what the store keeps out. It applies to the hook, import and run alike."""
    from curt.redaction.redactor import Redaction, check_pattern
    from curt_cli.views.maintenance import draw_redaction

    old = Store(store).redaction()
    removed = remove or []
    if absent := next((pattern for pattern in removed if pattern not in old.patterns), None):
        raise CurtError(f"there is no pattern `{absent}`")
    patterns = dict.fromkeys([*old.patterns, *map(check_pattern, add or [])])
    new = Redaction(
        enabled=old.enabled if enabled is None else enabled,
        patterns=tuple(pattern for pattern in patterns if pattern not in removed),
        outputs=old.outputs if outputs is None else outputs,
    )
    if new != old:
        Store(store).set_redaction(new)
        note("This applies from now on. `curt scrub` applies it to what is stored already.")
    emit(form, None, json=lambda: new, text=lambda: draw_redaction(new))
