"""The parts of a model's messages that the agents share: content blocks and counts."""

from typing import Any

from curt.support.codec import integer_of, object_of, text_of, to_json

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


def counts_of(value: object, *names: str) -> list[int]:
    """The named integer fields of an object, with 0 for each that is missing."""
    return [integer_of(object_of(value).get(name)) or 0 for name in names]
