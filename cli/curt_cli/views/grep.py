from collections.abc import Mapping

from rich.text import Text

from curt.auditor.search import Hit, SessionHits
from curt.report.wording import safe
from curt_cli.terminal import line


def draw_hit(hit: Hit, short_ids: Mapping[str, str]) -> Text:
    """The session and the call, as `curt show SESSION --call N` takes them, and then the line."""
    drawn = Text.assemble(line(short_ids.get(hit.session, hit.session), "magenta"), " ")
    if hit.n is not None:
        drawn += Text.assemble((f"#{hit.n} ", "green"), line(hit.tool or "", "bold"), " ")
    drawn.append(f"{hit.place}: ", "cyan")
    done = 0
    for start, end in hit.spans:  # piece by piece, since escaping moves the matches
        drawn.append(safe(hit.text[done:start]))
        drawn.append(safe(hit.text[start:end]), "bold red")
        done = end
    return drawn.append(safe(hit.text[done:]))


def draw_name(found: SessionHits) -> Text:
    return line(found.session, "magenta")


def draw_count(found: SessionHits) -> Text:
    return Text.assemble(draw_name(found), f":{found.count}")
