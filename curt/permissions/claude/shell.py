"""Judges a shell call: each of its commands, and each file that the client sees it touch."""

import re
from collections.abc import Iterator, Sequence

from curt.permissions.claude import names
from curt.permissions.claude.commands import (
    file_operands,
    has_unknown_variable,
    spellings_for_allow,
    spellings_for_deny,
    unwrapped,
    unwrapped_for_files,
    unwrapped_for_reading,
    writes_files,
)
from curt.permissions.claude.paths import Paths, folder_of
from curt.permissions.claude.read_only import is_plain_sed, is_read_only
from curt.permissions.claude.rulings import Ground, Ruling, brief, by_entry
from curt.permissions.claude.settings import Answer, ListEntry, Permissions
from curt.permissions.claude.syntax import (
    COMPUTED,
    UNOBSERVED,
    UNPARSED,
    LinePart,
    LineWord,
    ParsedLine,
    read_line,
)

# They run a text or another command, so no prefix says what they do.
_UNBOUNDED = names("eval source . alias exec builtin trap let coproc watch setsid flock ionice")
_FIND_ACTIONS = names("-exec -execdir -ok -okdir -delete -fprint -fprintf -fls")
_RUNS_MORE = {
    "awk": r'^-f|\bsystem\s*\(|(?<!\|)\|\s*(?:"[^"]*"\s*[;}]|getline)',
    "jq": r"^-[a-zA-Z]*[fL]$|^--(?:from-file|rawfile|slurpfile|library-path)|\bsystem\s*\(",
}
_ACCEPTED_EDITS = names("mkdir touch rm rmdir cp")
_WITH_SUBCOMMANDS = names("""
    git gh npm npx pnpm yarn bun bunx deno cargo go uv uvx pip pip3 poetry docker kubectl helm
    make mise just brew apt apt-get bundle dotnet terraform swift gradle mvn
""")


class Shell:
    """Judges command lines that start in one folder."""

    def __init__(self, permissions: Permissions, paths: Paths, cwd: str) -> None:
        self._permissions = permissions
        self._paths = paths
        self._cwd = paths.site.resolve(cwd or ".")

    def rulings(self, command: str) -> list[Ruling]:
        """One or more rulings for each part of the line. It runs unasked if they all allow."""
        command = command.strip()
        line = read_line(command, self._paths.site.home)
        exact = self._entry_for_line(command, exactly=True)
        if exact and exact.answer != "allow":
            return [by_entry(exact, command)]
        rulings = [_obstacle(obstacle, command) for obstacle in line.obstacles]
        rulings += [self._command_ruling(part) for part in line.parts]
        if exact:
            rulings = [ruling for ruling in rulings if ruling.entry] + [by_entry(exact, command)]
        if line.shows_files:
            rulings += self._path_rulings(line)
        # A wildcard across an operator counts only if some part is not allowed.
        is_allowed = all(ruling.answer == "allow" for ruling in rulings)
        if not is_allowed and (entry := self._entry_for_line(command, exactly=False)):
            rulings.append(by_entry(entry, command))
        return rulings or [Ruling("allow", Ground.BUILT_IN, "No command is seen in it.")]

    def _entry_for_line(self, command: str, exactly: bool) -> ListEntry | None:
        """The strictest entry, exact or with a wildcard, that covers the whole line."""
        answers: Sequence[Answer] = ("deny", "ask", "allow") if exactly else ("deny", "ask")
        for answer in answers:
            for entry in self._entries(answer):
                if entry.is_exact == exactly and entry.covers(command):
                    return entry
        return None

    def _entries(self, answer: Answer) -> Sequence[ListEntry]:
        return self._permissions.specific(answer, "Bash")

    def _covering(self, answer: Answer, spellings: Sequence[str]) -> ListEntry | None:
        return next(
            (entry for entry in self._entries(answer) if any(map(entry.covers, spellings))), None
        )

    def _command_ruling(self, part: LinePart) -> Ruling:
        spellings = spellings_for_deny(part)
        if entry := self._covering("deny", spellings) or self._covering("ask", spellings):
            return by_entry(entry, part.text)
        words = unwrapped(part)
        entry = self._covering("allow", spellings_for_allow(part))
        if entry and entry.is_exact:
            return by_entry(entry, part.text)
        if obstacle := _why_no_prefix_allows(words) or self._denied_inside(words):
            return _obstacle(obstacle, part.text)
        if entry:
            return by_entry(entry, part.text)
        shown, mode = brief(part.text), self._permissions.mode
        if not has_unknown_variable(part):
            if is_read_only(unwrapped_for_reading(part)):
                return Ruling("allow", Ground.BUILT_IN, f"`{shown}` is read-only.", "", part.text)
            if mode == "acceptEdits" and _is_accepted_edit(part):
                return Ruling("allow", Ground.MODE, f"{mode} allows `{shown}`.", mode, part.text)
        reason = f"No rule allows `{shown}`."
        return Ruling("ask", Ground.UNCOVERED, reason, _prefix_of(part), part.text)

    def _path_rulings(self, line: ParsedLine) -> Iterator[Ruling]:
        """The rulings on a line's paths. After a `cd`, a path is tried from both folders."""
        folders, cd_count, cwd_is_uncertain = [self._cwd], 0, False
        denies_reads = bool(self._permissions.specific("deny", "Read"))
        commands = [unwrapped_for_files(part) for part in line.parts]
        for words in commands:
            operands = file_operands(words)
            for word in operands:
                yield from self._operand_rulings(words, word, folders)
            if words[0].text == "cd":
                target = self._resolve(operands[0].text, folders[-1])
                if target != folders[-1]:
                    cd_count += 1
                    cwd_is_uncertain = _is_relative(operands[0]) or not self._paths.is_inside(
                        target
                    )
                folders = list(dict.fromkeys([self._cwd, target]))
            elif cwd_is_uncertain and denies_reads and any(map(_is_relative, operands)):
                yield _obstacle("a read after `cd`, while a `Read` is denied", words[0].raw)
        for is_write, word in line.redirects:
            if word.is_glob or (is_write and word.raw.startswith("~")):
                yield _obstacle("a redirection to a glob or to `~`", word.raw)
            else:
                yield from self._file_rulings(word, folders, is_write)
        has_write = any(map(writes_files, commands)) or any(
            redirect.is_write for redirect in line.redirects
        )
        if cd_count > 1:
            yield _obstacle("two `cd`s", "cd")
        elif cd_count and any(words[0].text == "git" for words in commands):
            yield _obstacle("`cd` with `git`", "cd")
        elif cd_count and has_write:
            yield _obstacle("`cd` with a write", "cd")

    def _operand_rulings(
        self, words: Sequence[LineWord], word: LineWord, folders: list[str]
    ) -> Iterator[Ruling]:
        program, is_write = words[0].text, writes_files(words)
        if program in ("cp", "mv", "sed") and is_write:
            yield from (
                ruling
                for ruling in self._file_rulings(word, folders, is_write=False)
                if ruling.answer == "deny"
            )
        if program in ("rm", "rmdir"):
            removed = self._resolve(word.text.removesuffix("*"), folders[-1])
            if self._paths.holds_a_working_folder(removed):
                reason = f"`{program} {brief(word.raw)}` would remove a working folder."
                yield Ruling("ask", Ground.PROTECTED, reason, part=removed)
        for ruling in self._file_rulings(word, folders, is_write):
            # The command's own rule covers what it writes in the project.
            is_covered = ruling.answer == "allow" or ruling.ground in (Ground.EDIT, Ground.MODE)
            is_only_copied = program == "cp" and ruling.entry and word != words[-1]
            if not is_covered and not is_only_copied:
                yield ruling

    def _file_rulings(self, word: LineWord, folders: list[str], is_write: bool) -> Iterator[Ruling]:
        path = folder_of(word.text)
        if "$" in word.text or (is_write and COMPUTED in word.text):
            yield _obstacle("a computed path", word.raw)
        elif re.search(r"[^./]/\.\.(?:/|$)", word.text):
            yield _obstacle("`..` after a folder's name", word.raw)
        elif is_write and path != word.text:
            yield _obstacle("a write to a glob", word.raw)
        judge = self._paths.write if is_write else self._paths.read
        path = path.replace(COMPUTED, "…")
        yield from (judge(self._resolve(path, folder), by_shell=True) for folder in folders)

    def _denied_inside(self, words: Sequence[LineWord]) -> str | None:
        """The obstacle, if the script of a `bash -c` holds a denied `rm`.

        The client looks for no other denied command there.
        """
        if len(words) > 2 and words[0].text in ("bash", "sh", "zsh") and words[1].text == "-c":
            for part in read_line(words[2].text, self._paths.site.home).parts:
                if part.words[0].text == "rm" and self._covering("deny", [part.text]):
                    return "a denied `rm` in a script"
        return None

    def _resolve(self, path: str, folder: str) -> str:
        return self._paths.site.resolve(path, folder)


def _prefix_of(part: LinePart) -> str:
    """The start of a command that an entry would name, such as `npm install`."""
    program, *rest = (word.raw for word in unwrapped(part))
    if has_unknown_variable(part):
        program = " ".join(
            [*(f"{assignment.partition('=')[0]}=…" for assignment in part.assignments), program]
        )
    elif program in _WITH_SUBCOMMANDS and rest:
        has_group = program == "gh" or rest[0] in ("run", "compose")
        member = [word for word in rest[1:2] if has_group and re.fullmatch(r"\w[\w:-]*", word)]
        program = " ".join([program, rest[0], *member])
    return brief(program)


def _why_no_prefix_allows(words: Sequence[LineWord]) -> str | None:
    """The obstacle that keeps a prefix entry from allowing this command, if there is one."""
    program, *arguments = (word.text for word in words)
    if program in _UNBOUNDED:
        return f"`{program}`"
    if program == "find" and not _FIND_ACTIONS.isdisjoint(arguments):
        return "`find` with an action"
    if program == "find" and any(word.is_glob for word in words):
        return "`find` with an unquoted glob"
    if program in ("cp", "mv") and any(argument.startswith("-") for argument in arguments):
        return f"`{program}` with an option"
    if program in _RUNS_MORE and any(
        re.search(_RUNS_MORE[program], argument) for argument in arguments
    ):
        return f"`{program}` that runs or loads more"
    return None


def _is_relative(path: LineWord) -> bool:
    return not path.text.startswith(("/", "~"))


def _is_accepted_edit(part: LinePart) -> bool:
    program, *arguments = (word.text for word in part.words)
    is_edit = program == "sed" and is_plain_sed(arguments, may_edit=True)
    return not part.assignments and (is_edit or program in _ACCEPTED_EDITS)


def _obstacle(name: str, text: str) -> Ruling:
    """The ruling on syntax that makes the client ask, whatever prefix is allowed."""
    doubt = f"the client may get past {name}" if name in (UNPARSED, UNOBSERVED) else ""
    reason = f"No prefix rule can allow {name}."
    return Ruling("ask", Ground.SYNTAX, reason, name, text, doubt=doubt)
