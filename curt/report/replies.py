"""An agent's reply, which is Markdown, as HTML.

A reply is untrusted, and it is evidence. So it brings no HTML of its own, loads nothing, and
hides neither a word nor where a link leads.
"""

import re
from functools import cache
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

from curt.report.wording import safe

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_WORD = re.compile(r"[^\W\d_]+")


def as_html(reply: str) -> Markup:
    """The reply drawn, or as it was written if drawing would lose a word, as of a surplus cell."""
    text, parser = safe(reply, keep_tabs=True), _parser()
    tokens = parser.parse(text)
    for token in tokens:
        _tame(token)
    html = parser.renderer.render(tokens, parser.options, {})
    if set(_WORD.findall(text)) <= set(_WORD.findall(html)):
        return Markup(html)
    return Markup('<p class="as-written">{}</p>').format(text)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False, "breaks": True})
    return parser.enable(["table", "strikethrough"]).disable(["image", "reference", "entity"])


def _tame(token: "Token") -> None:
    """Fit a block to the page, which has its own headings and allows no inline style."""
    token.attrs.pop("style", None)
    if token.type in ("heading_open", "heading_close"):
        token.tag = "strong"
    address = ""
    for child in token.children or ():
        if child.type == "link_open":
            address = str(child.attrs["href"])
            child.type, child.content = "text", ""
        elif child.type == "link_close":
            child.type = "html_inline"
            child.content = f" <small>({_link(address)})</small>"


def _link(address: str) -> str:
    """An address in plain sight. Only one on the web can be followed."""
    if address.startswith(("https://", "http://")):
        return Markup('<a href="{0}" rel="noreferrer">{0}</a>').format(address)
    return escape(address)
