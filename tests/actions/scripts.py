"""Random shell scripts that are harmless to run in a scratch folder."""

import itertools
import re

# In a shape, CALL is a stub with its words, and LIST is any statements.
WORDS = r"""
w
-f
'a b'
"c d"
e\ f
\g
''
==
=~
é
a#b
a=b
]
{p,q}r
{1..2}
$'t\x41'
~/h
$x
"$x"
$y
"$y"
${x}z
"$x/$y"
$x$y
"${x:-d e}"
${y:-d e}
${y-u}
${x:+-v "$x"}
${y:=n}
"${x%.*}"
"${x##*/}"
${y#?}
${x%%/*}
${#x}
${x/a/b}
"${v[@]}"
${v[@]}
"${v[*]}"
"${v[1]}"
"<${v[@]}>"
"$@"
$*
"$1"
$2
"$PWD"
$((n+=1))
$n
$(echo s t)
"$(echo "$x")"
"$(printf '%s-' 1 2)"
"$(pwd)"
$(CALL)
"$(CALL)"
`ok ID`
${x:-$(ok ID)}
"${x%$(ok ID)}"
<(CALL)
"$(if CALL; then CALL; fi)"
"$(cd ROOT/one && pwd)"
""".strip().splitlines()

SIMPLE = [
    *["CALL"] * 12,
    *["CALL | CALL | CALL", "CALL | CALL", "CALL && CALL", "CALL || CALL", "! CALL"] * 2,
    *["CALL 2>&1", "CALL >/dev/null WORD", ">/dev/null CALL", "CALL <<< WORD", "\\ok ID WORD"],
    *["x=VALUE", "y=VALUE", "x=VALUE y=$x", "x+=VALUE", "export y=VALUE", "x=$(CALL)"] * 2,
    *["unset x", "x=VALUE CALL", "declare x=VALUE y=$x", "read -r x <<< WORD", "printf -v y z"],
    *["v=(WORD WORD)", "v+=(WORD)", "v[1]=k", "set -- WORD WORD", "shift", "n=1", "((n++))"],
    *["[ a ]", "[ WORD = b ]", '[ -n "$x" ] && CALL', "[[ $x == a* && $(CALL) ]]"] * 2,
    *["cd ROOT/one", "cd ROOT/two", "CALL && cd ROOT/one", "pushd ROOT/two; CALL; popd"],
    *["eval 'ok ID $x; y=e'", """bash -c 'ok ID "$1" "$y" $x' sh WORD""", "trap 'ok ID' EXIT"],
    *["CALL \\\n WORD", "CALL &&\n CALL", "CALL |\n CALL", "CALL & wait", "CALL || exit 1"],
    "{ ok ID <<END && ok ID\n$(ok ID) it's `ok ID`\nEND\n}",
    "{ ok ID <<'END' | ok ID\n\"$(\nEND\n}",
    'ok ID "$(ok ID <<END\n) \'\nEND\n)"',
]
COMPOUND = [
    "if LIST; then LIST; fi",
    "if CALL\nthen LIST\nelif LIST; then LIST\nelse LIST\nfi",
    "for x in WORD WORD; do LIST; done",
    "for y in a b c\ndo\nLIST\nCALL && continue\nLIST\nCALL || break\nLIST\ndone",
    "for ((i=0; i<2; i++)); do (LIST); x=$x.; done",
    "printf 'a\\nb\\n' | while read -r y; do LIST; done",
    "while read -r x; do LIST; done <<< $'a\\nb\\nc'",
    "until ok ID; do LIST; done",
    "case WORD in a*|w) LIST;; *) LIST\n;; esac",
    "case WORD in\n*) LIST ;&\nb) LIST;;\nesac",
    "( LIST )",
    "{ LIST; }",
    "{ LIST; } 2>&1 | CALL | CALL",
    "! { LIST; }",
    "time ( LIST )",
    "NAME() { LIST; }; NAME WORD WORD",
    "function NAME {\nlocal x=VALUE y\nLIST\nCALL || return\nLIST\n}\nNAME WORD; y=VALUE NAME",
]
VALUES = ["a", "a/b.c", "'p  q'", '""', "$y", '"$x.$y"', "$1", "~/k"]
SEPARATORS = ["; ", "\n", "\n", "\n\n", " # it's; no 0\n"]


def random_script(random, root):
    """Its only programs are two stubs: `ok` succeeds and `no` fails."""
    numbers = itertools.count(1)

    def fill(shape, depth):
        shape = shape.replace("NAME", f"f{next(numbers)}")
        return re.sub("CALL|LIST|WORD|VALUE|ROOT|ID", lambda hole: part(hole[0], depth), shape)

    def part(kind, depth):
        match kind:
            case "CALL":
                count = random.randrange(3) if depth < 4 else 0
                return fill(random.choice(["ok ID", "no ID"]) + " WORD" * count, depth + 1)
            case "LIST":
                text = statement(depth)
                for _ in range(random.randrange(6 if depth == 0 else 2)):
                    text += random.choice(SEPARATORS) + statement(depth)
                return text
            case "WORD":
                return fill(random.choice(WORDS), depth + 1)
            case "VALUE":
                return random.choice(VALUES)
        return str(root) if kind == "ROOT" else str(next(numbers))

    def statement(depth):
        is_compound = depth < 2 and random.random() < 0.3
        return fill(random.choice(COMPOUND if is_compound else SIMPLE), depth + 1)

    return fill(random.choice(["", "x=a/b.c; y='p q'; v=(1 '2 3')\n"]) + "LIST", 0)


REDIRECTIONS = [">", ">>", ">|", "1>", "1>>", "2>", "2>>", "2>|", "3>", "&>", "&>>", ">&", "1<>"]
# Every path is relative and leads only downwards, and no delete is recursive.
FILE_WORDS = ["a", "b", "'c d'", "./a", "new", '"$f"', '"${f}2"', '"${g:-b}"', "$(echo a)"]
FILE_COMMANDS = [
    *["echo x REDIRECT FILE", "REDIRECT FILE echo x", "{ echo x; } REDIRECT FILE"] * 2,
    *["rm FILE", "rm -f -- FILE FILE", "echo x | tee FILE", "echo x | tee -a FILE FILE"],
    *["touch FILE", "f=FILE", "g=FILE", "unset g", "cat > FILE <<END\nx\nEND\n:"],
]
FILE_COMPOUNDS = [
    *["STEP"] * 4,
    *["STEP && STEP", "false || STEP", "(STEP; STEP)", "(cd sub && { STEP; STEP; })"],
    *["if [ -s FILE ]; then STEP; else STEP; fi", "for f in a b; do STEP; done"],
    *["run() { STEP; }; run", "case FILE in a) STEP;; *) STEP;; esac"],
]


def random_file_script(random):
    """It writes and deletes files in the working folder, and in `sub` below it."""
    choices = {"STEP": FILE_COMMANDS, "FILE": FILE_WORDS, "REDIRECT": REDIRECTIONS}

    def fill(shape):
        return re.sub("|".join(choices), lambda hole: fill(random.choice(choices[hole[0]])), shape)

    return "\n".join(["f=a; g=", *map(fill, random.choices(FILE_COMPOUNDS, k=3))])


_ARGUMENTS = ["a", "b", "ab", "-f", "-n", "-fn", "-o", "--", "1", "''"]
_CONDITIONS = [
    '[ "$1" = a ]',
    '[ "${2:-b}" != b ]',
    '[ -z "$1" ]',
    '[ -n "$x" -a "$x" != a ]',
    "[ $# -gt 1 ]",
    'test ! "$1"',
    "[[ $1 == a* ]]",
    '[[ $1 == "a*" || $x == b && -n $2 ]]',
    "[[ ! $2 = -? ]]",
    "(( $# == 2 ))",
    '[ "$SWITCH" = 1 ]',
    'is_a "$2"',
    "false",
]


def random_dispatch(random):
    """A script whose arguments decide all of its branches, and some arguments for it."""
    numbers = iter(range(1000))

    def block(depth):
        return "\n".join(statement(depth) for _ in range(random.randint(1, 3)))

    def statement(depth):
        stub, condition = f'ok {next(numbers)} "$x"', random.choice(_CONDITIONS)
        simple = [stub, stub, "x=$1", "shift", f"{condition} && {stub}", f"! {condition} || exit"]
        if depth == 0:
            return random.choice(simple)
        one, other = block(depth - 1), block(depth - 1)
        return random.choice(
            [
                *simple,
                f"if {condition}; then {one}\nelse {other}\nfi",
                f"if {condition}; then {one}\nelif {random.choice(_CONDITIONS)}; then {stub}; fi",
                f'case $1 in a|-f) {one};; ?b|"") {other};; *) {stub};; esac',
                f"while [ $# -gt 0 ]; do x=$1; {condition} && break; {stub}; shift; done",
                f"for x; do {condition} && continue; {stub}; done",
                f"OPTIND=1; while getopts fo: x; do {stub}; done; shift $((OPTIND - 1))",
            ]
        )

    start = 'x=; is_a() { [ "$1" = a ] || return 1; return 0; }\n'
    return start + block(2), " ".join(random.choices(_ARGUMENTS, k=random.randint(0, 4)))
