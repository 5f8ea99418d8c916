"""Following a command into a project's tasks. `make` and `npm` are held to the real programs."""

import fnmatch
import json
import os
import random
import shutil
import subprocess

import pytest

import curt
from curt.actions.action import Source, Trait
from curt.actions.request import Request
from curt.model.observations import MATCHES, Observation
from curt.model.site import Site
from curt.policy.gate import Gate
from curt.recorder.observe import MachineObserver
from tests.actions.test_inside import Disk, deleted
from tests.actions.test_shell import SITE

PATH = os.environ["PATH"]  # before the tests' bare one replaces it


class Project(Disk):
    def _find_out(self, kind, subject):
        if kind == MATCHES:
            return Observation(kind, subject, fnmatch.filter(sorted(self.files), subject))
        return super()._find_out(kind, subject)


def actions(line, files):
    return Request("Bash", {"command": line}, SITE, observer=Project(files)).actions[1:]


def echoed(line, files):
    """What each `echo` in the tasks would print."""
    commands = [action.command for action in actions(line, files) if action.command]
    return [
        " ".join(word.text for word in command.words[1:])
        for command in commands
        if command.program == "echo"
    ]


def package(scripts, **fields):
    return json.dumps({"name": "shop", "version": "1.2.3", **fields, "scripts": scripts}, indent=2)


NODE = {
    "package.json": package(
        {
            "pretest": "echo pre",
            "test": "echo test",
            "posttest": "echo post",
            "build:js": "echo js",
            "build:css": "echo css $npm_package_version",
            "build:css:min": "echo min",
            "all": "npm run build:js && npm t",
            "each": "run-s build:*",
            "preinstall": "echo preinstall",
            "prepare": "echo prepare",
            "postversion": "echo postversion",
        },
        workspaces=["packages/*"],
    ),
    "packages/api/package.json": package({"test": "echo api"}, name="@shop/api"),
    "src/cart.js": "",
}
MAKE = {
    "Makefile": """\
ENV ?= dev  # a comment
LATE = $(EARLY)-late
EARLY := a
EARLY += b
SOURCES = x.c \\
          y.c
export SHARED = shared
include parts/*.mk
-include missing.mk
.PHONY: all one two sub
all: one two | one
\t@echo $@ $< $(ENV) ${LATE}
one: two ; @echo one
two:
\t-@echo two \\
\t  continued

# A comment does not end a recipe.
\t+@echo $$SHARED
ifeq ($(ENV),prod)
WHERE = far
else ifdef NEAR
WHERE = near
else
WHERE = here
endif
where:
ifneq "$(WHERE)" "here"
\t@echo not here
endif
\techo $(WHERE)
define say
@echo $(1)
echo $(2) again
endef
functions:
\t$(call say,p,q)
\techo $(SOURCES:.c=.o) $(patsubst %.c,o/%.o,$(SOURCES)) $(addprefix -I,a b)
\techo $(foreach s,$(SOURCES),$(basename $s)) $(if $(NONE),yes,no) $(filter-out x.c,$(SOURCES))
live: ENV = live
live: where all
go-%:
\techo going $*
db\\:reset:
\techo colon
twice::
\techo first
twice::
\techo second
sub:
\t$(MAKE) -C parts -f more.mk more
""",
    "parts/more.mk": "ENV ?= inner\n.DEFAULT_GOAL := all\nmore:\n\techo more $(ENV)\n",
}
JUST = {
    "justfile": """\
import 'more.just'
mod docs
set positional-arguments
stage := env_var_or_default("STAGE", "dev")
out := "build" / stage + "-x"
export SHARED := if stage == "dev" { 'near' } else { 'far' }
alias b := build

# Builds it.
build target='all' *flags: prepare (say "a") && (say target)
    @echo {{target}} {{ out }} {{flags}}
    -echo $SHARED \\
        continued

prepare:
\techo prepare

[confirm("Sure?")]
script $name:
    #!/usr/bin/env bash
    set -e
    x=1

    echo $x $name $1
""",
    "more.just": "say word:\n  echo say {{word}}\n",
    "docs.just": "serve:\n  echo serve\n",
    "src/cart.js": "",
}
MISE = {
    "mise.toml": """\
[env]
STAGE = "dev"
[vars]
out = "dist"
[tasks]
"lint:js" = "echo js"
[tasks.build]
alias = "b"
depends = ["lint:*"]
depends_post = ["db:seed"]
run = ["echo {{vars.out}} $STAGE", "echo last"]
""",
    "mise-tasks/db/seed": '#!/bin/sh\n#MISE depends=["lint:js"]\necho seed $1\n',
}
CASES = [
    (NODE, "npm test", "pre|test|post"),
    (NODE, "cd src && npm t a -- --b 'c d'", "pre|test a --b c d|post"),
    (NODE, "npm run-script test --ignore-scripts", "test"),
    (NODE, "npm run all", "js|pre|test|post"),
    (NODE, "npm run each", "js|css 1.2.3"),
    (NODE, "npm run none --if-present", ""),
    (NODE, "npm --prefix packages/api test", "api"),
    (NODE, "npm test -w @shop/api", "api"),
    (NODE, "npm test --workspace=packages/api", "api"),
    (NODE, "pnpm test --watch", "pre|test --watch|post"),
    (NODE, "pnpm build:js -r", "js -r"),
    (NODE, "yarn run test -x", "pre|test -x|post"),
    (NODE, "yarn --cwd packages/api test", "api"),
    (NODE, "node --run test -- a", "test a"),
    (MAKE, "make", "two continued|shared|one|all one dev a b-late"),
    (MAKE, "make two one two", "two continued|shared|one"),
    (MAKE, "make where", "here"),
    (MAKE, "make where ENV=prod", "not here|far"),
    (MAKE, "NEAR=1 make -j 2 where", "not here|near"),
    (MAKE, "ENV=prod make where WHERE=given", "not here|given"),
    (MAKE, "make functions", "p|q again|x.o y.o o/x.o o/y.o -Ia -Ib|x y no y.c"),
    (MAKE, "make live", "here|two continued|shared|one|all one live a b-late"),
    (MAKE, "make go-home db:reset twice", "going home|colon|first|second"),
    (MAKE, "make sub", "more inner"),
    (MAKE, "make sub ENV=outer", "more outer"),
    (JUST, "just", "prepare|say a|all build/dev-x|near continued|say all"),
    (JUST, "cd src && STAGE=qa just b a -v", "prepare|say a|a build/qa-x -v|far continued|say a"),
    (JUST, "just --no-deps stage=x build", "all build/x-x|far continued"),
    (JUST, "just --yes say one script two", "say one|1 two two"),
    (JUST, "just docs::serve", "serve"),
    (MISE, "mise run b x", "js|dist dev|last x|seed"),
    (MISE, "mise db:seed y", "js|seed y"),
]


@pytest.mark.parametrize(("files", "line", "expected"), CASES, ids=[case[1] for case in CASES])
def test_the_commands_of_a_task(files, line, expected):
    assert "|".join(echoed(line, files)) == expected
    saved_on_windows = {name: text.replace("\n", "\r\n") for name, text in files.items()}
    assert "|".join(echoed(line, saved_on_windows)) == expected


@pytest.mark.long
@pytest.mark.parametrize(("files", "line", "expected"), CASES, ids=[case[1] for case in CASES])
def test_the_real_runner_agrees(files, line, expected, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", PATH)
    runners = {"npm", "pnpm", "yarn", "node", "make", "just", "mise"}
    if not all(map(shutil.which, runners.intersection(line.split()))):
        pytest.skip("the runner is not installed")
    if "--run" in line and b"--run" not in subprocess.check_output(["node", "--help"]):
        pytest.skip("this node is too old")
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    quietly = (
        "export MAKEFLAGS=-s npm_config_loglevel=silent npm_config_update_notifier=false"
        " YARN_SILENT=1 MISE_QUIET=true MISE_OFFLINE=1 MISE_TRUSTED_CONFIG_PATHS=$PWD; "
    )
    done = subprocess.run(
        ["sh", "-c", quietly + line], cwd=tmp_path, capture_output=True, text=True
    )
    printed = [" ".join(text.split()) for text in done.stdout.splitlines()]
    assert "|".join(printed) == expected, done.stderr


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("npm ci", "preinstall|prepare"),
        ("yarn", "preinstall|prepare"),
        ("npm install left-pad", ""),
        ("pnpm install --ignore-scripts", ""),
        ("npm version patch", "postversion"),
        ("npm version", ""),
        ("npm all", ""),
        ("npm run", ""),
        ("bun test", ""),
        ("bun run test", "pre|test|post"),
        ("pnpm --filter api test", "api"),
        ("pnpm --filter other test", ""),
        ("pnpm -r test", "api"),
        ("pnpm -F './packages/*' test", "api"),
        ("turbo run build test --filter=@shop/api", "api"),
        ("turbo test --dry", ""),
        ("yarn workspaces foreach -A run test", "api"),
        ("npx lerna run test", "api"),
        ("yarn workspace @shop/api test", "api"),
        ("npx concurrently 'npm:build:c*' 'echo plain'", "plain|css 1.2.3|min"),
        ("deno task build:js", "js"),
        ("ssh web npm test", ""),
    ],
)
def test_which_scripts_a_manager_runs(line, expected):
    assert "|".join(echoed(line, NODE)) == expected


def test_a_shell_that_env_starts_keeps_its_options():
    justfile = 'set shell := ["/usr/bin/env", "bash", "-uc"]\na:\n  rm -r $X/ b\n'
    makefile = "SHELL := /usr/bin/env bash\n.SHELLFLAGS := -uc\na:\n\trm -r $$X/ b\n"
    for line in ("just", "make"):
        assert deleted(line, {"justfile": justfile, "Makefile": makefile}).split()[1:] == ["/p/b"]


def test_modern_yarn_runs_no_pre_or_post():
    scripts = {"prea": "echo pre", "a": "echo a"}
    assert echoed("yarn a", {"package.json": package(scripts, packageManager="yarn@4.1.0")}) == [
        "a"
    ]


def test_deno_and_composer():
    tasks = {"a": {"command": "echo a", "dependencies": ["b"]}, "b": "echo b"}
    assert echoed("deno task a x", {"deno.json": json.dumps({"tasks": tasks})}) == ["b", "a x"]
    scripts = {"a": ["@b", "Shop\\Hooks::run", "echo a"], "b": "echo b"}
    assert echoed("composer a", {"composer.json": package(scripts)}) == ["b", "a"]


@pytest.mark.parametrize(
    ("files", "line"),
    [(MAKE, "make -n one"), (MAKE, "make --version"), (JUST, "just -n"), (MISE, "mise run -n b")],
)
def test_a_dry_run_runs_only_the_lines_that_are_marked_for_it(files, line):
    assert echoed(line, files) == (["shared"] if line == "make -n one" else [])


@pytest.mark.parametrize(
    ("files", "line", "source"),
    [
        (NODE, "npm run build:js", Source("/p/package.json", 11, "build:js")),
        (MAKE, "make twice", Source("/p/Makefile", 47, "twice")),
        (JUST, "just prepare", Source("/p/justfile", 16, "prepare")),
        (JUST, "just script a", Source("/p/justfile", 24, "script")),
        (MISE, "mise run lint:js", Source("/p/mise.toml", 6, "lint:js")),
    ],
)
def test_a_command_knows_its_line_and_its_task(files, line, source):
    assert next(a.source for a in actions(line, files) if str(a).startswith("echo")) == source


@pytest.mark.parametrize(
    "value", ["$(NONE)", "$(shell cat x)", "$(unheard-of a)", "$(dir $(NONE))", "${NONE:a=b}"]
)
def test_an_unknown_value_is_never_empty(value):
    found = deleted("make", {"Makefile": f"OUT = {value}\nclean:\n\trm -rf $(OUT)/ $(OUT)/*\n"})
    assert found and all(path.startswith("[") for path in found.split())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Makefile", "A := $(shell echo a)\nB != echo $(A)/b\nc:\n\t$(shell which rm) $(B)\n"),
        ("justfile", "b := `echo a` / 'b'\nc:\n  rm {{b}}\n"),
    ],
)
def test_the_output_of_a_command_is_worked_out_as_in_the_shell(name, text):
    assert deleted(name[:4].lower(), {name: text}) == "/p/a/b"


def test_the_hook_finds_workspaces_on_the_disk(tmp_path):
    project = tmp_path / "shop [old]"
    (project / "apps" / "server").mkdir(parents=True)
    (project / "package.json").write_text("\ufeff{}")
    (project / "pnpm-workspace.yaml").write_text("packages:\n  # Ours\n  - 'apps/**'\n")
    (project / "apps/server/package.json").write_text(package({"a": "rm x"}, name="api"))
    site = Site(str(project))
    request = Request(
        "Bash", {"command": "pnpm -F api a"}, site, observer=MachineObserver(site, {})
    )
    assert request.actions[-1].path == str(project / "apps/server/x")


def test_a_variable_that_is_set_to_nothing_is_empty():
    assert deleted("make", {"Makefile": "OUT =\nclean:\n\trm -rf $(OUT)/*\n"}) == "/*"


def test_each_line_of_a_recipe_has_a_shell_of_its_own():
    makefile = "a:\n\tcd docs\n\trm x\n"
    assert deleted("make", {"Makefile": makefile}) == "/p/x"
    assert deleted("make", {"Makefile": ".ONESHELL:\n" + makefile}).startswith("/p/docs/x")


def test_a_file_that_is_only_a_prerequisite_is_not_taken_to_be_replaced():
    files = {"Makefile": "dev: .env\n.env:\n\tcp .env.example $@\n"}
    assert not any(action.op == "write" for action in actions("make dev", files))
    assert any(action.op == "write" for action in actions("make .env", files))


def test_a_line_whose_failure_is_ignored_proves_nothing():
    found = actions("make", {"Makefile": "a:\n\t-pytest\n\tmypy\n"})
    assert [bool(action.unproven) for action in found] == [False, True, False]


def test_settings_that_may_hold_secrets_are_not_asked_for():
    disk = Disk({"Makefile": "include .env\na:\n\techo\n", ".env": "KEY=secret"})
    assert Request("Bash", {"command": "make"}, SITE, observer=disk).actions
    assert [found.subject for found in disk.observations] == ["/p/Makefile"]


@pytest.mark.parametrize(
    ("body", "is_seen"),
    [
        ("rm -rf .cache && echo done", True),
        ("npm run other", True),
        ("cross-env A=1 dropdb shop_test", True),
        ("npm run missing", False),
        ("our-tool reset", False),
        ("turbo run db:reset", False),
        ("go run ./cmd/reset", False),
        ("node reset.js", False),
        ("psql -f reset.sql", False),
        ("$RESET", False),
    ],
)
def test_a_task_is_seen_only_if_nothing_in_it_is_hidden(body, is_seen):
    files = {"package.json": package({"db:reset": body, "other": "echo"}), "reset.js": "reset()"}
    assert (Trait.TASK_SEEN in actions("npm run db:reset", files)[0].traits) == is_seen


@pytest.mark.parametrize(
    ("line", "name", "text"),
    [
        ("make", "Makefile", "A = $(A)\na:\n\techo $(A)"),
        ("make", "Makefile", "A := aa\n" + "A := $(A)$(A)\n" * 60),
        ("make", "Makefile", "ifdef A\n" * 5000),
        ("make", "Makefile", "a:\n\techo " + "$(" * 5000),
        ("just", "justfile", "a := a + a\nb:\n  echo {{a}}"),
        ("just", "justfile", "b x='': (b (x + 'y'))\n  echo"),
    ],
    ids=range(6),
)
def test_a_file_that_expands_without_end_is_unseen(line, name, text):
    (command,) = actions(line, {name: text})
    assert command.unseen and not command.excess


@pytest.mark.parametrize(
    ("name", "body", "decision"),
    [
        ("db:reset", "rm -rf .cache", "allow"),
        ("db:reset", "our-tool reset", "ask"),
        ("release", "git tag v1", "allow"),
        ("tidy", "dropdb shop", "ask"),
        ("deploy:prod", "kubectl apply -f k8s", "ask"),
    ],
)
def test_the_body_decides_where_it_is_seen(name, body, decision):
    disk = Disk({"package.json": package({name: body})})
    request = Request("Bash", {"command": f"npm run {name}"}, SITE, observer=disk)
    policy = curt.load_policy("recommended")
    assert Gate(policy).judge("1", policy.match(request)).verdict.action == decision


def test_a_damaged_file_never_breaks_the_reading():
    rng = random.Random(1)
    for _ in range(400):
        files, line, _ = rng.choice(CASES)
        name = rng.choice(list(files))
        text = files[name]
        for _ in range(3):
            at = rng.randint(0, len(text))
            text = text[:at] + rng.choice("$(){}[]:=\n\t\\\"'#%,`") + text[at + rng.randint(0, 6) :]
        assert not any(action.excess for action in actions(line, {**files, name: text}))
