"""The content blocks in which models and tools exchange text."""

from typing import Any

from curt.support.codec import object_of, text_of, to_json

_TEXT = ("text", "Text", "input_text", "output_text")
_MEDIA = ("image", "input_image", "document", "audio")


def content_text(content: Any) -> str:
    """Text, or a list of content blocks, as text. Images and documents are only named."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list):
        return "\n".join(map(content_text, content))
    block = object_of(content)
    if block.get("type") in _MEDIA:
        return f"[{block['type']}]"
    return text_of(block.get("text")) if block.get("type") in _TEXT else to_json(content)
