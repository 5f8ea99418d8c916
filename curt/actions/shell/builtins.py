"""The commands that change the shell's own state."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from curt.actions.action import Word
from curt.actions.shell.conditions import holds, next_option
from curt.actions.shell.flow import SILENCE, UNSEEN, Flow, Outcome, Stream, Trap
from curt.actions.shell.paths import locate
from curt.actions.shell.state import (
    ARGUMENTS,
    FOLDER,
    FOLDER_STACK,
    MOST_CHOICES,
    Items,
    State,
    Value,
    unknown_items,
)
from curt.model.site import Site

_OPTION_LETTERS = {"e": "errexit", "u": "nounset"}


class Builtin(NamedTuple):
    """One use of a builtin."""

    name: str
    arguments: Sequence[Word]
    state: State
    flow: Flow
    site: Site
    output: Stream  # what it prints, if it does
    is_folder: Callable[[Word], bool]  # whether a path is known to exist

    @property
    def operands(self) -> list[Word]:
        return [word for word in self.arguments if word.text == "-" or word.text[:1] != "-"]

    def has(self, letters: str) -> bool:
        given = "".join(word.text for word in self.arguments if word.text[:1] == "-")
        return any(letter in given for letter in letters)


def change_folder(state: State, targets: Iterable[Word], site: Site) -> State:
    """The state after changing to any one of `targets`."""
    choices: list[Items] = [
        (locate(target, folder, site),) for target in targets for folder in state.folders
    ]
    is_usable = choices and all(len(items[0].text) < 4096 for items in choices)
    if not is_usable:
        choices = [unknown_items(FOLDER)]
    return replace(state, if_cd_failed=(), missing=frozenset()).set(
        FOLDER, Value.one_of(FOLDER, choices)
    )


def with_options(state: State, words: Sequence[Word]) -> State:
    """The state after applying the options of `set`, or of a new shell."""
    options = set(state.options)
    texts = [word.text for word in words]
    for text, following in zip(texts, [*texts[1:], ""], strict=False):
        if text == "--":
            break
        if text[:1] in ("-", "+") and text[1:].isalpha():
            named = {_OPTION_LETTERS[letter] for letter in text if letter in _OPTION_LETTERS}
            if text.endswith("o"):
                named.add(following)
            options = options | named if text[0] == "-" else options - named
    return replace(state, options=frozenset(options))


def test(words: Sequence[Word], state: State) -> Outcome:
    """Follow a test. `-n "$x"` and its like show, on one branch, that a word is not empty."""
    texts = [word.text for word in words if word.text not in ("]", "(", ")")]
    is_negated = texts[:1] == ["!"]
    if is_negated:
        texts = texts[1:]
    outcome = Outcome.of(state, output=UNSEEN)
    if len(texts) == 2 and texts[0] in ("-n", "-z", "-d", "-e"):
        tested = replace(state, not_empty=state.not_empty | {texts[1]})
        if texts[0] in ("-d", "-e"):
            tested = replace(tested, found=state.found | {texts[1]})
        if (texts[0] == "-z") == is_negated:
            outcome.ok = tested
        else:
            outcome.failed = tested
    if len(texts) == 2 and texts[0] in ("-e", "-f", "-r", "-s"):
        without = replace(state, missing=state.missing | {texts[1]})
        if is_negated:
            outcome.ok = without
        else:
            outcome.failed = without
    return outcome


def _test(use: Builtin) -> Outcome:
    outcome = test(use.arguments, use.state)
    words = use.arguments[:-1] if use.name == "[" else use.arguments
    is_known = use.flow.source and not any(word.is_glob for word in words)
    return outcome.decided(holds(words, use.state) if is_known else None)


def _true_or_false(use: Builtin) -> Outcome:
    outcome = Outcome.of(use.state, output=use.output)
    return outcome.decided(use.name != "false" if use.flow.source else None)


def _getopts(use: Builtin) -> Outcome:
    if use.flow.source and len(use.arguments) == 2:
        letters, name = use.arguments
        if not letters.computed and (found := next_option(letters.text, name.text, use.state)):
            has_option, state = found
            return Outcome.of(state).decided(has_option)
    return _assign_unknown(use)


def _cd(use: Builtin) -> Outcome:
    state, operands = use.state, use.operands
    if operands and operands[0].text != "-":
        targets = operands[:1]
    else:
        targets = _first_items(state.get("OLDPWD" if operands else "HOME"))
    return _after_folder_change(use, change_folder(state, targets, use.site))


def _pushd(use: Builtin) -> Outcome:
    state = use.state
    if len(use.arguments) != 1 or use.arguments[0].text[:1] in "+-":  # it rotates the stack
        return _after_folder_change(use, state.forget([FOLDER, FOLDER_STACK]))
    stacks = [(top, *rest) for top in state.folders for rest in state.get(FOLDER_STACK).choices]
    state = state.set(FOLDER_STACK, Value.one_of(FOLDER_STACK, stacks))
    return _after_folder_change(use, change_folder(state, use.arguments, use.site))


def _popd(use: Builtin) -> Outcome:
    if use.arguments or FOLDER_STACK not in use.state.variables:
        return _after_folder_change(use, use.state.forget([FOLDER, FOLDER_STACK]))
    stack = use.state.variables[FOLDER_STACK]
    rests = [items[1:] or unknown_items(FOLDER_STACK) for items in stack.choices]
    state = use.state.set(FOLDER_STACK, Value.one_of(FOLDER_STACK, rests))
    return _after_folder_change(use, change_folder(state, _first_items(stack), use.site))


def _after_folder_change(use: Builtin, state: State) -> Outcome:
    """The outcome of `cd`, `pushd` or `popd`, given the state in the new folder.

    Unless the script handles a failure, it goes on as if in the new folder.
    """
    before = use.state
    state = failed = state.set("OLDPWD", before.variables[FOLDER])
    if use.flow.expects_failure:
        failed = before
    elif _may_fail_unnoticed(use, state.folders):
        folders = dict.fromkeys([*before.if_cd_failed, *before.folders])
        failed = replace(state, if_cd_failed=tuple(folders)[:MOST_CHOICES])
    return Outcome(state, failed, output=SILENCE if use.name == "cd" else use.output)


def _may_fail_unnoticed(use: Builtin, targets: list[Word]) -> bool:
    if "errexit" in use.state.options and not use.flow.is_tested:
        return False
    written = use.operands[0].text if use.operands else "-"
    if written in ("-", ".", "..") or written in use.state.found:
        return False
    return not all(map(use.is_folder, targets))


def _first_items(value: Value) -> list[Word]:
    return [items[0] for items in value.choices if items]


def _set(use: Builtin) -> Outcome:
    state = with_options(use.state, use.arguments)
    previous = ""
    for position, word in enumerate(use.arguments):
        if word.text == "--" or not (word.text[:1] in ("-", "+") or previous.endswith("o")):
            start = position + 1 if word.text == "--" else position
            return Outcome.of(state.set(ARGUMENTS, Value.of(*use.arguments[start:])))
        previous = word.text if word.text[:1] in ("-", "+") else ""
    return Outcome.of(state, output=SILENCE if use.arguments else use.output)


def _shift(use: Builtin) -> Outcome:
    count = use.arguments[0].text if use.arguments else "1"
    value = use.state.get(ARGUMENTS)
    if not re.fullmatch("[0-9]{1,4}", count):
        return Outcome.of(use.state.forget([ARGUMENTS], value.origin))
    choices = []
    for items in value.choices:
        if any(item.is_unknown or item.is_glob for item in items[: int(count)]):
            choices.append(unknown_items(ARGUMENTS))
        else:
            choices.append(items[int(count) :] if int(count) <= len(items) else items)
    return Outcome.of(use.state.set(ARGUMENTS, Value.one_of(ARGUMENTS, choices, value.origin)))


def _declare(use: Builtin) -> Outcome:
    """Apply the attributes of `export` and its like. Each `name=value` is assigned already."""
    state = use.state
    names = [word.text.partition("=")[0] for word in use.operands]
    if use.name == "export" and use.has("n"):
        return Outcome.of(replace(state, exported=state.exported.difference(names)))
    if use.name == "export" or use.has("x"):
        state = replace(state, exported=state.exported.union(names))
    if use.has("Ailnu"):  # attributes that change what an assignment means
        state = state.forget(filter(str.isidentifier, names))
    return Outcome.of(state, output=use.output if use.has("p") or not names else SILENCE)


def _unset(use: Builtin) -> Outcome:
    state = use.state
    names = [word.text for word in use.operands]
    if use.has("f"):
        functions = {name: bodies for name, bodies in state.functions.items() if name not in names}
        return Outcome.of(replace(state, functions=functions))
    for name in names:
        array, bracket, _ = name.partition("[")
        if array.isidentifier():
            state = state.forget([array]) if bracket else state.set(name, Value.of())
    return Outcome.of(replace(state, exported=state.exported.difference(names)))


def _read(use: Builtin) -> Outcome:
    stdin = use.flow.stdin
    names = [word.text for word in use.operands if word.text.isidentifier()]
    names = names or ["REPLY" if use.name == "read" else "MAPFILE"]
    state = use.state.forget(names, stdin.origin)
    if stdin.listed and len(names) == 1:
        is_array = use.name != "read" or use.has("a")
        choices = [stdin.listed] if is_array else [(path,) for path in stdin.listed]
        return Outcome(state.set(names[0], Value.one_of(names[0], choices, stdin.origin)), state)
    return Outcome.of(state)


def _assign_unknown(use: Builtin) -> Outcome:
    """Make unknown every variable that `let` or `getopts` may assign."""
    names = re.findall(r"[A-Za-z_]\w*", " ".join(word.text for word in use.arguments))
    return Outcome.of(use.state.forget([*names, "OPTARG", "OPTIND"]))


def _printf(use: Builtin) -> Outcome:
    if len(use.arguments) < 2 or use.arguments[0].text != "-v":
        return Outcome.of(use.state, output=use.output)
    name = use.arguments[1].text.partition("[")[0]
    return Outcome.of(use.state.forget([name], use.output.origin))


def _exit(use: Builtin) -> Outcome:
    flow = use.flow
    is_failure = use.arguments and re.fullmatch("[1-9][0-9]?", use.arguments[0].text)
    if not is_failure:
        flow.process.may_have_exited = True
    if use.name == "exit":
        flow.process.exits.append(use.state)
    elif flow.call:
        status = use.arguments[0].text if use.arguments else ""
        succeeds = status == "0" if flow.source and status.isdecimal() else None
        flow.call.returns.append(Outcome.of(use.state).decided(succeeds))
    else:
        return Outcome.of(use.state)  # outside a function, `return` only fails
    return Outcome.of(use.state.unreached())


def _break_or_continue(use: Builtin) -> Outcome:
    """Leave a loop's round. With a count, it may leave any of the loops around it."""
    loop = use.flow.loop
    if loop is None:
        return Outcome.of(use.state)
    states = loop.breaks if use.name == "break" else loop.continues
    states.append(use.state)
    while use.arguments and loop:
        loop.breaks.append(use.state)
        loop.continues.append(use.state)
        loop = loop.outer
    return Outcome.of(use.state.unreached())


def _trap(use: Builtin) -> Outcome:
    operands, process = use.operands, use.flow.process
    if len(operands) > 1 and operands[0].text != "-":
        if "exit" in operands[0].text:
            process.may_have_exited = True
        process.traps.append(
            Trap(operands[0], use.state, use.flow.needs, use.flow.source, use.flow.by)
        )
    return Outcome.of(use.state)


BUILTINS: dict[str, Callable[[Builtin], Outcome]] = {
    name: handler
    for names, handler in {
        "cd": _cd,
        "pushd": _pushd,
        "popd": _popd,
        "set": _set,
        "shift": _shift,
        "export local declare typeset readonly": _declare,
        "unset": _unset,
        "read mapfile readarray": _read,
        "let": _assign_unknown,
        "getopts": _getopts,
        "true false :": _true_or_false,
        "printf": _printf,
        "[ test": _test,
        "exit return": _exit,
        "break continue": _break_or_continue,
        "trap": _trap,
    }.items()
    for name in names.split()
}
