"""The forms in which a profile describes an agent and its tools.

Each kind of tool holds the names of its input's fields, and decodes an input with them.
"""

import os
import re
from collections.abc import Collection, Mapping

from msgspec import Struct

from curt.model import calls
from curt.support.codec import Json, list_of, object_of, text_of
from curt.support.places import home_of

FieldValue = tuple[str, str]  # a field's name, and the value that it must have
_NEVER = ("", "")
# The attributes of a tool that name a field of its input, and mean the same in every agent.
_ROLES = (
    "main",
    "remark",
    "limit",
    "path",
    "globs",
    "content",
    "old",
    "new",
    "everywhere",
    "folder",
)
_URL_IN_PROSE = r"""(?i)\bhttps?://[^\s<>"'`]*[^\s<>"'`.,;:!?)]"""
# A quoted URL whose host is spelled out in full.
_URL_IN_CODE = r"""["'`](https?://[^\s"'`$/?#]+(?:[/?#][^\s"'`$]*|(?=["'`](?!\s*\+))))"""
_FETCH_IN_CODE = rf"(?:(?<![\w.$])|(?<=globalThis\.))fetch\(\s*(?:{_URL_IN_CODE})?"


def _has(fields: Json, wanted: FieldValue) -> bool:
    name, value = wanted
    return bool(name) and fields.get(name) == value


class Tool(Struct, frozen=True):
    """A tool that curt knows only by its name. It is also the base of the other kinds."""

    main: str = ""  # the field that says most: its command, path, patch, URL or prompt
    switch: str = ""  # a field that changes what it does. A call that sets it is also `Tool.field`
    like: str = ""  # the equivalent tool, by whose name and fields rules know this one

    def fit(self, fields: Collection[str]) -> int:
        """How many of its fields an input has."""
        return sum(getattr(self, role, "") in fields for role in _ROLES)

    def names_for(self, other: "Tool") -> dict[str, str]:
        """This tool's name for each field that it shares with another, by the other's name."""
        pairs = ((getattr(other, role, ""), getattr(self, role, "")) for role in _ROLES)
        return {theirs: own for theirs, own in pairs if theirs and own}

    def decode(self, fields: Json) -> calls.Decoded:
        return calls.Other(text_of(fields.get("url")))

    def sample(self, text: str) -> Json:
        """A whole input, with this text in its main field."""
        return {self.main: text}

    def _main_text(self, fields: Json) -> str:
        return text_of(fields.get(self.main))


class ShellTool(Tool, frozen=True):
    language: str = "shell"
    watches: bool = False
    socket: str = ""  # an object with a `url`
    remark: str = ""  # the model's description of the command, which has no effect
    folder: str = ""  # where to run it, if not in the session's folder

    def decode(self, fields: Json) -> calls.Run:
        url = text_of(object_of(fields.get(self.socket)).get("url"))
        return calls.Run(self._main_text(fields), self.language, self.watches, url)


class ReadTool(Tool, frozen=True):
    shows_text: bool = True
    limit: str = ""  # how many lines to read
    cuts_at: int | None = None  # it stops at this many lines, and cuts a line at this length
    # The details of its result that give the first line, and how many it read and the file has.
    line_range: tuple[str, str, str] = ("", "", "")

    def decode(self, fields: Json) -> calls.Read:
        return calls.Read(self._main_text(fields), self.shows_text, self.limit in fields)

    def may_have_cut(self, lines: list[str]) -> bool:
        """Whether these lines of its output reach its built-in limit."""
        return self.cuts_at is not None and max([len(lines), *map(len, lines)]) >= self.cuts_at

    def gave_all_lines(self, detail: Json) -> bool | None:
        """None if the result does not say."""
        first, count, total = (detail.get(name) for name in self.line_range)
        return None if total is None else first == 1 and count == total


class SearchTool(Tool, frozen=True):
    path: str = ""  # one, or a list
    other_path: str = ""  # a second field of that kind. What both name is searched
    globs: str = ""
    shows_text: bool = False  # unless the input has the field of `shows_text_if`
    shows_text_if: FieldValue = _NEVER

    def decode(self, fields: Json) -> calls.Search:
        given = (fields.get(name) for name in (self.path, self.other_path) if name)
        paths = [text_of(path) for each in given if each for path in list_of(each) or [each]]
        path, *more = paths or [""]
        has_mode = fields.get(self.shows_text_if[0])
        shows_text = _has(fields, self.shows_text_if) if has_mode else self.shows_text
        return calls.Search(path, text_of(fields.get(self.globs)), shows_text, tuple(more))


class WriteTool(Tool, frozen=True):
    content: str = ""
    created_if: FieldValue = _NEVER  # among its result's details
    created_output: tuple[str, ...] = ()  # or how its output then starts

    def decode(self, fields: Json) -> calls.Write:
        content = fields.get(self.content)
        return calls.Write(self._main_text(fields), content if isinstance(content, str) else None)

    def sample(self, text: str) -> Json:
        return {self.main: text, self.content: ""}

    def created_file(self, output: str, detail: Json) -> bool:
        """Whether a result says that there was no such file before."""
        return _has(detail, self.created_if) or output.startswith(self.created_output)


class EditTool(Tool, frozen=True):
    new: str = ""
    old: str = ""
    everywhere: str = ""
    several: str = ""  # a list of objects, each with the three fields above
    is_prose_if: FieldValue = _NEVER

    def decode(self, fields: Json) -> calls.Edit:
        edits = [fields, *map(object_of, list_of(fields.get(self.several)))]
        added = tuple(filter(None, (text_of(edit.get(self.new)) for edit in edits)))
        replacements = [
            calls.Replacement(old, text_of(edit.get(self.new)), edit.get(self.everywhere) is True)
            for edit in edits
            if isinstance(old := edit.get(self.old), str)
        ]
        is_prose = _has(fields, self.is_prose_if)
        return calls.Edit(self._main_text(fields), added, replacements, is_prose)

    def sample(self, text: str) -> Json:
        return {self.main: text, self.old: "a", self.new: "b"}


class PatchTool(Tool, frozen=True):
    def decode(self, fields: Json) -> calls.Patch:
        return calls.Patch(self._main_text(fields))


class DeleteTool(Tool, frozen=True):
    def decode(self, fields: Json) -> calls.Patch:
        path = self._main_text(fields)
        return calls.Patch(f"*** Delete File: {path}" if path else "")


class FetchTool(Tool, frozen=True):
    prose: str = ""  # a prompt that has URLs in it
    takes_bare_hosts: bool = False
    pages: tuple[str, str] = ("", "")  # a list of objects, and the field of each that has a URL

    def decode(self, fields: Json) -> calls.Fetch:
        listed, url = self.pages
        urls = [self._main_text(fields)] if self.main != self.prose else []
        urls += [text_of(object_of(page).get(url)) for page in list_of(fields.get(listed))]
        urls += re.findall(_URL_IN_PROSE, text_of(fields.get(self.prose))) if self.prose else []
        return calls.Fetch([*filter(None, urls)], self.takes_bare_hosts)


class ScriptTool(Tool, frozen=True):
    """It runs JavaScript, in which only `fetch` reaches outside without a call of its own."""

    def decode(self, fields: Json) -> calls.Fetch | calls.Other:
        code = self._main_text(fields)
        urls = re.findall(_FETCH_IN_CODE, code)
        if not urls:
            return calls.Other()
        if all(urls):
            return calls.Fetch(urls)
        return calls.Fetch(re.findall(_URL_IN_CODE, code), has_computed_url=True)


class WebSearchTool(Tool, frozen=True):
    def decode(self, fields: Json) -> calls.WebSearch:
        return calls.WebSearch()


class SpawnTool(Tool, frozen=True):
    def decode(self, fields: Json) -> calls.Spawn:
        return calls.Spawn()


class WaitTool(Tool, frozen=True):
    def decode(self, fields: Json) -> calls.Wait:
        return calls.Wait()


def tools_named(names: str) -> dict[str, Tool]:
    """Tools of which nothing but the name is known."""
    return dict.fromkeys(names.split(), Tool())


class RulesFormat(Struct, frozen=True, kw_only=True):
    """How to tell a file of an agent's own permission rules from one of curt's policies."""

    kind: str  # as a `PolicySource` has it
    suffix: str
    sign: str  # a regex that such a file's text has
    unless: str = ""  # a regex that rules it out
    folder: str = ""  # in the agent's folder. Any file in it with the suffix counts
    takes_byte_order_mark: bool = True


class Profile(Struct, frozen=True, kw_only=True):
    """All that curt knows of an agent without running its package in `curt.agents`."""

    name: str  # as in `--agent` and in a log's header
    title: str  # as people write it
    package: str
    provider: str = ""  # whose API it speaks, as OpenTelemetry's `gen_ai.provider.name` has it
    # A hook payload is this agent's if it has all the fields of one of these, each fitting a regex.
    # It must lack a field that has None.
    payload_signs: tuple[Mapping[str, str | None], ...] = ()
    failure_status: int = 1  # with which a hook can fail and block nothing
    empty_reply: str = ""  # what a hook prints when it has nothing to say
    has_end: bool = True  # whether it tells its hook that a session has ended
    subagents_have_sessions: bool = False  # their events do not carry the main agent's id

    tools: Mapping[str, Tool | tuple[Tool, ...]]  # several, if its versions differ in the fields
    aliases: Mapping[str, str] = {}  # older or narrower tools, and the name that `.pr` rules use
    renamed: tuple[str, ...] = ()  # those of the aliases that hooks are no longer told of
    windows_shell: str = "shell"  # the language that its usual shell tool runs on Windows
    polling: tuple[str, ...] = ()  # the tools that it calls again and again while it waits
    background_field: str = ""  # an input field that makes any call return before it has ended
    background_detail: str = ""  # a result's detail that says the same
    duration_details: Mapping[str, int] = {}  # those with a tool's own time, and their unit in ms
    # The note that stands for a stop with no message, and its field that says "sent back before".
    stop_note: tuple[str, str] = ("", "")
    notes_every_stop: bool = False  # so that its messages do not stand for stops

    unwatched_modes: tuple[str, ...] = ()  # permission modes with no sandbox and no questions
    asking_policies: tuple[str, ...] = ()  # approval policies that ask even in those modes
    vague_modes: tuple[str, ...] = ()  # what its hooks report, where its transcripts say more
    # The input field with which a call asks to leave the sandbox, and the one that says why.
    escalation_fields: tuple[str, str] = ("", "")

    # The agent's own wording, in results and transcripts.
    no_output: str = ""  # what it reports of a command that printed nothing
    error_tags: tuple[str, str] = ("", "")  # what it puts before and after a tool's error
    output_notes: tuple[str, ...] = ()  # regexes for whole lines that it adds to an output
    truncation_notes: tuple[str, ...] = ()  # regexes for how it says that it shortened an output
    refusals: tuple[str, ...] = ()  # regexes for how it says that a person refused a call
    # How a message starts if the user or the model's service cut the turn short.
    interruptions: tuple[str, ...] = ()

    folder: str  # the name of its folder, in a project and at home
    home_folder: str = ""  # the one at home, if that has another name
    folder_variable: str = ""  # moves the one at home
    folder_in_variable: str = ""  # the rest of the path, if the variable names a folder above it
    project_variable: str = ""  # tells hooks and commands the project's folder
    other_variables: tuple[str, ...] = ()  # that curt reads in a hook, and a worker must be sent
    # The files in those two folders in which the hook could be switched off. `*` may stand in the
    # last part of a name.
    project_settings: tuple[str, ...] = ()
    user_settings: tuple[str, ...] = ()
    hooks_off: tuple[str, str] | None = None  # a program, and a regex for operands that do so too
    # It skips a hook whose text has changed until each user trusts it again. Keep that text.
    hashes_hooks: bool = False
    controls: tuple[str, ...] = ()  # globs of all the files that control the agent
    notes: tuple[str, ...] = ()  # globs of its plans and memory, which it may always write
    worktrees: str = ""  # the folder in which it makes them, from the project
    # Regexes for its settings that have nothing to do with hooks, and its variables that have.
    harmless_settings: str = ""
    hook_variables: str = ""
    rules: RulesFormat | None = None  # set if it has a package in `curt.permissions`

    @property
    def folder_at_home(self) -> str:
        return self.home_folder or self.folder

    def named_tools(self) -> list[tuple[str, Tool]]:
        """Each form of each tool, with its name."""
        return [
            (name, form)
            for name, forms in self.tools.items()
            for form in (forms if isinstance(forms, tuple) else (forms,))
        ]

    def user_folder(self, environment: Mapping[str, str]) -> str:
        """The user's own folder of settings and transcripts."""
        if moved := environment.get(self.folder_variable):
            return (
                os.path.join(moved, self.folder_in_variable) if self.folder_in_variable else moved
            )
        return os.path.join(home_of(environment), self.folder_at_home)
