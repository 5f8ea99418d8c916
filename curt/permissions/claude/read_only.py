"""The commands that the client runs without a rule."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from curt.permissions.claude import names
from curt.permissions.claude.syntax import LineWord


class SafeOptions(NamedTuple):
    """The options that keep a command read-only. One that ends in `=` takes a value."""

    options: frozenset[str]
    takes_operands: bool = True


def _usage(*options: str, takes_operands: bool = True) -> SafeOptions:
    return SafeOptions(frozenset(" ".join(options).split()), takes_operands)


_WITH_ANY_ARGUMENTS = names("""
    ls cat head tail wc stat strings hexdump od nl id uname free df du locale groups nproc
    basename dirname realpath readlink cut paste tr column tac rev fold expand unexpand fmt comm
    cmp numfmt diff true false sleep which type expr test [ seq tsort pr cal uptime echo cd
""")
# Programs that are read-only unless an argument matches.
_UNSAFE_ARGUMENT = {
    "find": r"-(?:delete|exec|execdir|ok|okdir|fprint0?|fls|fprintf)$",
    "jq": r"(?s).*(?:\benv\b|\$ENV)",
    "printf": r"-v",
    "uniq": r"[^-\d]",
}
_EXACT_COMMANDS = (
    *("pwd", "whoami", "arch", "history", "ifconfig", "ip addr", "claude -h"),
    *("claude --help", "node -v", "node --version", "python --version", "python3 --version"),
)
_SEARCHES = ("grep", "egrep", "fgrep", "rg")
_CHECKSUMS = ("md5sum", "sha1sum", "sha256sum")
_SAFE_WITH_GLOBS = _WITH_ANY_ARGUMENTS | {"grep", "egrep", "fgrep", *_CHECKSUMS}
_MAY_STAND_ALONE = ("--merged", "--no-merged", "--contains", "--color", "--short")
_AFTER_XARGS = re.compile(r"(?:-[0rtx] |-[InPLd] \S+ )*(?:echo|printf|wc|grep|head|tail)(?: |$)")

_SEARCH = """
    -e= -f= -A= -B= -C= -m= -i -v -w -c -l -n -o -q -a -F -H -L --regexp= --ignore-case --count
    --invert-match --word-regexp --fixed-strings --files-with-matches --files-without-match --quiet
    --line-number --only-matching --text --color= --max-count= --context= --after-context=
    --before-context=
"""
_GREP = _usage(
    _SEARCH,
    "-r -R -E -G -P -x -b -h -s -z -I -T -U -Z --include= --exclude= --exclude-dir= --recursive",
    "--extended-regexp --perl-regexp --line-regexp --no-filename --with-filename --no-messages",
    "--line-buffered --null --colour= --binary-files=",
)
_SUMMARY = "--stat --numstat --shortstat --name-only --name-status --color --no-color"
_PATCH = "-p --patch --no-patch --no-ext-diff -s --diff-filter="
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
    **dict.fromkeys(("grep", "egrep", "fgrep"), _GREP),
    **dict.fromkeys(_CHECKSUMS, _usage("-b -t -c --check --tag --quiet --status")),
    "rg": _usage(
        _SEARCH,
        "-g= -t= -T= -d= -S -u --glob= --type= --type-not= --type-list --smart-case --hidden",
        "--no-ignore --heading --no-heading --column --json --stats --max-depth= --follow",
    ),
    "sort": _usage(
        "-b -d -f -g -h -i -M -n -r -R -s -u -V -z -c -k= -t= --key= --field-separator= --reverse",
        "--unique --numeric-sort --human-numeric-sort --version-sort --ignore-case --stable",
    ),
    "tree": _usage(
        "-a -d -f -F -i -h -s -p -t -r -C -n -J -L= -I= -P= --dirsfirst --gitignore --noreport",
        "--prune --du --charset= --filelimit=",
    ),
    "fd": _usage("-H -I -i -s -g -a -F -p -e= -t= -d= -E= --hidden --type= --extension="),
    "file": _usage("-b -i -L -h -k -z --brief --mime --mime-type --mime-encoding"),
    "base64": _usage("-d -D -i -w= --decode --wrap="),
    "date": _usage("-u -I -R -d= -r= --utc --date= --iso-8601= --rfc-3339="),
    "ps": _usage("-e -A -a -d -f -F -l -j -w -x -H -p= -u= -U= -C= --forest --sort= --pid="),
    "pgrep": _usage("-a -c -f -i -l -n -o -v -x -u= -P="),
    "lsof": _usage("-a -i -n -l -t -P -T -C -U -p= -c= -u= -d="),
    "netstat": _usage("-a -l -n -r -s -i -v -f="),
    "ss": _usage("-a -l -n -p -s -t -u -x -4 -6"),
    "man": _usage("-a -f -k -w"),
    "tput": _usage("-T="),
    "hostname": _usage("-f -s -d -i -I", takes_operands=False),
    "git status": _usage(
        "-s --short -b --branch --porcelain --long -v --verbose --untracked-files= --ignored",
        "--ignore-submodules --column --no-column --renames --no-renames",
    ),
    "git diff": _usage(
        _SUMMARY,
        _PATCH,
        "--cached --staged --check --summary --dirstat --exit-code --quiet --no-index --word-diff",
        "--ignore-all-space --ignore-space-change --ignore-blank-lines --ignore-space-at-eol",
        "-M -C -R -u -S= -G= --find-renames --no-renames --patience --histogram --minimal",
        "--color-words",
    ),
    "git log": _usage(_SUMMARY, _PATCH, _HISTORY, _WALK, "--follow --no-walk -S= -G="),
    "git show": _usage(
        _SUMMARY,
        _PATCH,
        "--oneline --graph --decorate --date= --abbrev-commit --pretty= --format= --first-parent",
        "--raw -m --quiet --word-diff --color-words",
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
        "--verify --short= --abbrev-ref --symbolic --symbolic-full-name --show-toplevel --git-dir",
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
_SUBSTITUTION = r"s/[^/\n;$]*/[^/\n;$]*/[gpiImM1-9]*"
# In an argument of a program whose options are checked.
_SUSPECT_ARGUMENT = re.compile(r"[$\0]|\{[^{}]*(?:,|\.\.)")
# Operands that make such a program change something.
_CHANGING_OPERAND = {"git reflog": r"expire|delete", "date": r"\d+", "ps": r"[a-zA-Z]*e[a-zA-Z]*"}


def is_read_only(words: Sequence[LineWord]) -> bool:
    program, *arguments = texts = [word.text for word in words]
    if any(word.is_glob for word in words[1:]) and program not in _SAFE_WITH_GLOBS:
        return False
    if program in _WITH_ANY_ARGUMENTS:
        return not any(re.match(r'"[^"]*\$[?$!#]', word.raw) for word in words)
    if program in _UNSAFE_ARGUMENT:
        return not any(re.match(_UNSAFE_ARGUMENT[program], argument) for argument in arguments)
    if program == "sed":
        return is_plain_sed(arguments, may_edit=False)
    if program == "xargs":
        return bool(_AFTER_XARGS.match(" ".join(arguments)))
    for length in (3, 2, 1):
        if (name := " ".join(texts[:length])) in _USAGES:
            return _has_safe_arguments(name, texts[length:])
    return " ".join(texts) in _EXACT_COMMANDS


def is_plain_sed(arguments: Sequence[str], may_edit: bool) -> bool:
    """Whether a `sed` only prints numbered lines or makes one substitution."""
    options = {argument for argument in arguments if argument.startswith("-")} - {"-E", "-r"}
    script, *files = [argument for argument in arguments if not argument.startswith("-")] or [""]
    if options == {"-n"}:
        return all(re.fullmatch(_PRINTED_LINES, piece.strip()) for piece in script.split(";"))
    if not re.fullmatch(_SUBSTITUTION, script):
        return False
    if may_edit:
        return options <= {"-i", "--in-place"}
    return not options and not files


def _has_safe_arguments(command: str, arguments: Sequence[str]) -> bool:
    is_search = command in _SEARCHES
    if any(
        _SUSPECT_ARGUMENT.search(argument) or (is_search and re.search("[`\n]", argument))
        for argument in arguments
    ):
        return False
    options, takes_operands = _USAGES[command]
    takes_operands = takes_operands or not {"-l", "--list"}.isdisjoint(arguments)
    rest = iter(arguments)
    for argument in rest:
        name, equals, _ = argument.partition("=")
        if argument == "--":
            break
        if not argument.startswith("-"):
            changing = _CHANGING_OPERAND.get(command)
            if not takes_operands or (changing and re.fullmatch(changing, argument)):
                return False
        elif f"{name}=" in options:
            if not equals and next(rest, None) is None and name not in _MAY_STAND_ALONE:
                return False
        elif not (argument in options or _is_short_form(command, argument, options)):
            return False
    return True


def _is_short_form(command: str, argument: str, options: frozenset[str]) -> bool:
    """Whether a word is a short way to write safe options.

    Git's `-5`, a search's `-A3`, or letters run together. No other value may be attached.
    """
    if argument[1:].isdigit():
        return command.startswith("git ")
    if argument[2:].isdigit():
        return command in _SEARCHES and f"{argument[:2]}=" in options
    return all(f"-{letter}" in options for letter in argument[1:])
