"""The commands that the client runs without a rule."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from curt.policy.native.claude.syntax import COMPUTED, Word


class Usage(NamedTuple):
    """The options that keep a command read-only. One that ends in `=` takes a value."""

    options: frozenset[str]
    takes_operands: bool = True


def _usage(*options: str, takes_operands: bool = True) -> Usage:
    return Usage(frozenset(" ".join(options).split()), takes_operands)


_WITH_ANY_ARGUMENTS = frozenset(
    [
        "ls",
        "cat",
        "head",
        "tail",
        "wc",
        "stat",
        "strings",
        "hexdump",
        "od",
        "nl",
        "id",
        "uname",
        "free",
        "df",
        "du",
        "locale",
        "groups",
        "nproc",
        "basename",
        "dirname",
        "realpath",
        "readlink",
        "cut",
        "paste",
        "tr",
        "column",
        "tac",
        "rev",
        "fold",
        "expand",
        "unexpand",
        "fmt",
        "comm",
        "cmp",
        "numfmt",
        "diff",
        "true",
        "false",
        "sleep",
        "which",
        "type",
        "expr",
        "test",
        "[",
        "getconf",
        "seq",
        "tsort",
        "pr",
        "cal",
        "uptime",
        "echo",
        "printf",
        "cd",
        "grep",
        "egrep",
        "fgrep",
        "sha256sum",
        "sha1sum",
        "md5sum",
        "lsof",
        "pgrep",
    ]
)
# Those that are read-only unless an argument fits.
_UNLESS = {
    "find": r"-(?:delete|exec|execdir|ok|okdir|fprint0?|fls|fprintf)$",
    "rg": r"--pre\b|--hostname-bin|-z$|--search-zip",
    "sort": r"-[a-zA-Z]*o|--output|--compress-program",
    "tree": r"-[a-zA-Z]*[oR]",
    "jq": r"-[a-zA-Z]*[fL]$|--(?:from-file|rawfile|slurpfile|library-path)|.*(?:\benv\b|\$ENV)",
    "file": r"-C|--compile",
    "base64": r"-o|--output",
    "date": r"-s|--set|-f|--file|\d+$",
    "ps": r"[a-zA-Z]*e[a-zA-Z]*$",
    "uniq": r"[^-]",
    "hostname": r"[^-]|-[bF]",
}
_WHOLE = frozenset(
    {"pwd", "whoami", "node -v", "node --version", "python --version", "python3 --version"}
)
_SAFE_WITH_GLOBS = frozenset(
    ["ls", "cat", "head", "tail", "wc", "stat", "du", "diff", "echo", "grep", "egrep", "fgrep"]
)
_AFTER_XARGS = frozenset(["echo", "printf", "wc", "grep", "head", "tail"])

_SUMMARY = "--stat --numstat --shortstat --name-only --name-status --color --no-color"
_PATCH = "-p --patch --no-patch --no-ext-diff -s --word-diff --color-words --diff-filter="
_HISTORY = """
    --oneline --graph --decorate --no-decorate --date= --relative-date --all --branches --tags
    --remotes --since= --after= --until= --before= --max-count= -n= --author= --committer= --grep=
"""
_WALK = """
    --abbrev-commit --full-history --first-parent --merges --no-merges --reverse --skip= --pretty=
    --format= --left-right --cherry-pick --cherry-mark --topo-order --date-order --ancestry-path
"""
_LISTING = "-l --list --contains= --no-contains= --merged= --no-merged= --points-at= --sort= -i"
_USAGES = {
    "git status": _usage(
        "-s --short -b --branch --porcelain --long -v --verbose -u --untracked-files --ignored",
        "--ignore-submodules --column --no-column --renames --no-renames",
    ),
    "git diff": _usage(
        _SUMMARY,
        _PATCH,
        "--cached --staged --check --summary --dirstat --exit-code --quiet --no-index --relative",
        "-w -b --ignore-all-space --ignore-space-change --ignore-blank-lines --ignore-space-at-eol",
        "-M -C -R -u -S= -G= --find-renames --no-renames --patience --histogram --minimal",
    ),
    "git log": _usage(_SUMMARY, _PATCH, _HISTORY, _WALK, "--follow --source -S= -G="),
    "git show": _usage(
        _SUMMARY,
        _PATCH,
        "--oneline --graph --decorate --date= --abbrev-commit --pretty= --format= --first-parent",
        "--raw -m --quiet",
    ),
    "git shortlog": _usage(_HISTORY, "-s -n -e --summary --numbered --email --no-merges --format="),
    "git reflog": _usage(_HISTORY),
    "git rev-list": _usage(_HISTORY, _WALK, "--count"),
    "git blame": _usage("-L= -w -M -C -l -s -e -n -f -p --porcelain --line-porcelain --date="),
    "git grep": _usage(
        "-e= -E -F -P -G -i -v -w -n -c -l -L -h -H -o -q -A= -B= -C= --cached --untracked",
        "--ignore-case --line-number --count --files-with-matches --and --or --not --no-index",
    ),
    "git describe": _usage("--tags --always --long --dirty --abbrev= --match= --exact-match"),
    "git rev-parse": _usage(
        "--verify --short --abbrev-ref --symbolic --symbolic-full-name --show-toplevel --git-dir",
        "--show-prefix --show-cdup --git-common-dir --is-inside-work-tree --is-bare-repository",
    ),
    "git merge-base": _usage("--is-ancestor --fork-point --octopus --independent --all"),
    "git ls-files": _usage(
        "-c -d -m -o -i -s -u -z -t -v --cached --deleted --modified --others --ignored --stage",
        "--unmerged --directory --full-name --exclude= --exclude-standard --error-unmatch",
    ),
    "git cat-file": _usage("-t -s -p -e --batch-check"),
    "git for-each-ref": _usage(_LISTING, "--format= --count="),
    "git ls-remote": _usage("--heads --tags --refs -h -t -q --symref", takes_operands=False),
    "git branch": _usage(
        _LISTING,
        "-a --all -r --remotes -v --verbose --show-current --color --no-color",
        takes_operands=False,
    ),
    "git tag": _usage(_LISTING, "-n --format=", takes_operands=False),
    "git remote": _usage("-v --verbose", takes_operands=False),
    "git remote show": _usage("-n"),
    "git stash list": _usage(_HISTORY),
    "git stash show": _usage(_SUMMARY, _PATCH),
    "git worktree list": _usage("--porcelain -v --verbose"),
    "git config --get": _usage("--local --global --system --bool --show-origin"),
    "docker ps": _usage("-a --all -q --quiet -f= --filter= --format= -n= -l -s --no-trunc"),
    "docker images": _usage("-a --all -q --quiet -f= --filter= --format= --digests --no-trunc"),
    "docker logs": _usage("-f --follow -n= --tail= -t --timestamps --since= --until= --details"),
    "docker inspect": _usage("-f= --format= --type= -s --size"),
}

_PRINTED_LINES = r"(?:\d+(?:,\d+)?)?p"
_SUBSTITUTION = r"s/(?:[^/\\\n;]|\\.)*/(?:[^/\\\n;]|\\.)*/[gpiImM1-9]*"


def is_read_only(words: Sequence[Word]) -> bool:
    program, *arguments = texts = [word.text for word in words]
    if any(COMPUTED in each for each in arguments) and program != "echo":
        return False
    if any(word.is_glob for word in words[1:]) and program not in _SAFE_WITH_GLOBS:
        return False
    if program in _WITH_ANY_ARGUMENTS or " ".join(texts) in _WHOLE:
        return True
    if program in _UNLESS:
        return not any(re.match(_UNLESS[program], each) for each in arguments)
    if program == "sed":
        return is_plain_sed(arguments, may_edit=False)
    if program == "xargs":
        return next((each for each in arguments if each[:1] != "-"), "") in _AFTER_XARGS
    for length in (3, 2):
        if usage := _USAGES.get(" ".join(texts[:length])):
            return _fits(usage, texts[length:])
    return False


def is_plain_sed(arguments: Sequence[str], may_edit: bool) -> bool:
    """The two uses that the client knows: printing numbered lines, and one substitution."""
    options = {each for each in arguments if each.startswith("-")} - {"-E", "-r", "-e"}
    script, *files = [each for each in arguments if not each.startswith("-")] or [""]
    if options == {"-n"}:
        return all(re.fullmatch(_PRINTED_LINES, each.strip()) for each in script.split(";"))
    if not re.fullmatch(_SUBSTITUTION, script):
        return False
    return options <= {"-i", "--in-place"} if may_edit else not options and not files


def _fits(usage: Usage, arguments: Sequence[str]) -> bool:
    takes_operands = usage.takes_operands or not {"-l", "--list"}.isdisjoint(arguments)
    rest = iter(arguments)
    for argument in rest:
        name, equals, _ = argument.partition("=")
        if argument == "--":
            break
        if not argument.startswith("-"):
            if not takes_operands:
                return False
        elif name in usage.options or re.fullmatch(r"-\d+", name):
            continue
        elif f"{name}=" in usage.options:
            if not equals:
                next(rest, None)
        elif not all(f"-{letter}" in usage.options for letter in name[1:]):
            return False
    return True
