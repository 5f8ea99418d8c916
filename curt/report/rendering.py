"""Templates, styles and scripts, put together.

Jinja escapes every value, and the Content Security Policy allows only curt's own style and script.
"""

from base64 import b64encode
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from curt.report import comparison, stops, summary, verdicts, wording
from curt.report.entries import KINDS
from curt.report.frame import PageFrame, address, anchor
from curt.support.codec import hash_bytes

_FOLDER = Path(__file__).parent
_ASSETS = {
    "page.css": "theme layout filters timeline net tables viewer",
    "page.js": "theme search filters strip address live page",
}
_ONLY_SERVED = ("viewer", "live")


def render(template: str, frame: PageFrame, **values: Any) -> str:
    return _environment().get_template(template).render(frame=frame, **values)


@cache
def assets(is_served: bool = False) -> dict[str, str]:
    """The text of `page.css` and `page.js`, each joined from its parts."""
    return {
        name: "\n".join(
            (_FOLDER / "static" / part).with_suffix(Path(name).suffix).read_text("utf-8")
            for part in parts.split()
            if is_served or part not in _ONLY_SERVED
        )
        for name, parts in _ASSETS.items()
    }


def _source(text: str) -> str:
    """What allows this inline text in a Content Security Policy."""
    return f"'sha256-{b64encode(hash_bytes(text.encode())).decode()}'"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: wording.safe(value, keep_tabs=True) if type(value) is str else value,
    )
    environment.filters["thousands"] = "{:,}".format
    environment.globals |= {
        "assets": assets(),
        "sources": {name: _source(text) for name, text in assets().items()},
        "address": address,
        "anchor": anchor,
        "labels": KINDS,
        "words": wording,
        "verdicts": verdicts,
        "stops": stops,
        "comparison": comparison,
        "summaries": summary,
    }
    return environment
