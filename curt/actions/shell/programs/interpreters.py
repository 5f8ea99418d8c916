"""Shells, and the interpreters of other languages."""

from curt.actions.shell.programs.packages import NODE_TOOLS
from curt.actions.shell.programs.program import Program

_CODE = "interpreters.read_code"
_ONLY_TELLS = "--version --help"

PROGRAMS = {
    "sh|bash|zsh|dash|ksh|ash|mksh|fish|csh|tcsh": Program(
        values="-o -O --rcfile --init-file",
        inert=f"-n {_ONLY_TELLS}",
        strict=True,
        language="shell",
        reader="interpreters.read_shell",
    ),
    "source|.": Program("read _...", strict=True, reader="interpreters.read_source"),
    "python|py|pypy|ipython": Program(
        "script",
        "-W -X",
        module="-m",
        code="-c",
        inert=f"-V -h {_ONLY_TELLS}",
        language="python",
        reader=_CODE,
    ),
    "coverage run": Program(
        "script", "--source --rcfile --include --omit", module="-m", language="python", reader=_CODE
    ),
    "node|nodejs|tsx|ts-node|ts-node-esm|vite-node|babel-node|esno|jiti|zx": Program(
        "script",
        "-r -C -P -O --require --import --loader --experimental-loader --conditions --input-type"
        " --env-file --project --tsconfig --compiler-options --test-name-pattern --test-reporter"
        " --run",
        code="-e -p --eval --print",
        inert=f"-v -c -h --check --test {_ONLY_TELLS}",
        language="javascript",
        reader="tasks.node.read_node",
    ),
    "bun, bun run": Program(
        values="-F -r --filter --registry --preload --env-file --tag",
        chdir="--cwd",
        code="-e -p --eval --print",
        tools=NODE_TOOLS,
        language="javascript",
        reader="tasks.node.read_bun",
    ),
    "deno": Program(values="-c -L --config --import-map --log-level --ext"),
    "deno run": Program("script", language="javascript", reader=_CODE),
    "deno eval": Program("code", language="javascript", reader=_CODE),
    "ruby|jruby": Program(
        "script read...",
        "-I -r -E",
        attached="-F -W -x",
        chdir="-C",
        code="-e",
        in_place="-i",
        inert=f"-c -v {_ONLY_TELLS}",
        prints=True,
        reader=_CODE,
    ),
    "perl": Program(
        "script read...",
        "-I",
        attached="-M -m -F -C -x -d -D",
        code="-e -E",
        in_place="-i",
        inert=f"-c -v -V {_ONLY_TELLS}",
        prints=True,
        reader=_CODE,
    ),
    "php": Program(
        "script", "-d -c -t -S", code="-r", inert=f"-v -l -i -m -S {_ONLY_TELLS}", reader=_CODE
    ),
    "lua|luajit|osascript": Program("script", "-l", code="-e", inert="-v", reader=_CODE),
    "Rscript|julia|elixir|groovy|tclsh|racket|guile": Program(
        "script", code="-e --eval", inert=f"-v {_ONLY_TELLS}", reader=_CODE
    ),
    "expect": Program("script", code="-c", inert="-v", reader=_CODE),
}
