"""What an opened call shows: its input, with edits as diffs, and its output."""

from collections.abc import Iterator

from msgspec import Struct

from curt.differ.words import Kind, Piece, by_line
from curt.model.profiles import tool_named
from curt.model.timeline import RecordedCall
from curt.model.tools import EditTool, PatchTool, Tool, WriteTool
from curt.support.codec import Json, list_of, object_of, pretty_json, text_of

_SIGNS: dict[str, Kind] = {"+": "added", "-": "removed"}


class Block(Struct):
    """Part of an opened entry. Code is shown by line where it `is_edit`."""

    title: str
    pieces: list[Piece]
    is_edit: bool = False


def blocks_of(call: RecordedCall, room: int) -> list[Block]:
    """A text longer than `room` keeps only its ends."""
    blocks = [*_input_blocks(tool_named(call.tool), call.input or {}, room)]
    if call.result and call.result.input is not None:
        blocks.append(block("ran as", call.result.input, room))
    if call.output:
        blocks.append(block("output", call.output, room))
    if call.exit_status:
        blocks.append(block("status", call.exit_status, room))
    return blocks


def _input_blocks(tool: Tool, fields: Json, room: int) -> Iterator[Block]:
    for name, value in fields.items():
        match tool:
            case EditTool() if name == tool.old and tool.new in fields:
                continue
            case EditTool() if tool.old and name in (tool.new, tool.several):
                for edit in [fields] if name == tool.new else map(object_of, list_of(value)):
                    yield _edit_block(
                        text_of(edit.get(tool.old)), text_of(edit.get(tool.new)), room
                    )
            case WriteTool() if name == tool.content:
                yield Block(name, [Piece("added", cut(text_of(value), room))], is_edit=True)
            case PatchTool() if name == tool.main:
                yield patch_block("patch", text_of(value), room)
            case _:
                yield block(name, value, room)


def _edit_block(old: str, new: str, room: int) -> Block:
    old, new = cut(old, room), cut(new, room)
    return Block("edit", by_line(old and f"{old}\n", new and f"{new}\n"), is_edit=True)


def patch_block(title: str, patch: str, room: int) -> Block:
    lines = cut(patch, room).removesuffix("\n").split("\n")
    return Block(title, [*map(_patch_line, lines)], is_edit=True)


def _patch_line(line: str) -> Piece:
    text = line[1:] if line[:1] in "+- " else line
    return Piece(_SIGNS.get(line[:1], "same"), f"{text}\n")


def block(title: str, value: object, room: int) -> Block:
    text = value if isinstance(value, str) else pretty_json(value)
    return Block(title, [Piece("same", cut(text, room))])


def cut(text: str, room: int) -> str:
    if len(text) <= room:
        return text
    note = f"[{len(text) - room:,} characters left out: `curt show --call` has them]"
    return f"{text[: room // 2]}\n{note}\n{text[-room // 2 :]}"
