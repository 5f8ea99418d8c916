"""What is seen of a call's Python and JavaScript. The code here is text: none is run."""

import random
import re

import pytest

from tests.actions.test_inside import actions


def seen(line, files):
    """What happens inside the command, with paths from the project and `?` for unknown parts."""
    found = []
    for action in actions(line, files):
        if action.kind == "command" and action.source:
            found.append(re.sub(r"\$\{?value_of_\w+\}?", "?", str(action)))
        elif action.op == "delete" and action.source:
            found.append(f"delete {action.path or f'some of {action.outline}'}")
    return "; ".join(found).replace("/p/", "")


def table(text):
    """Rows of code, in which a written `\\n` ends a line, and what is seen of it."""
    rows = [line.strip().rpartition(" =>") for line in text.strip().splitlines()]
    rows = [(code.replace("\\n", "\n"), expected.strip()) for code, _, expected in rows]
    return pytest.mark.parametrize(("code", "expected"), rows)


PYTHON = "import os, sys, glob, shutil, subprocess\nfrom pathlib import Path\nrm = shutil.rmtree\n"
NODE = "const fs = require('fs'), path = require('node:path'); const rm = fs.rmSync;\n"


@table(r"""
    rm(Path(__file__).resolve().parents[1] / 'a') => delete a
    rm(os.path.join(os.path.dirname(__file__), sys.argv[1])) => delete bin/one
    rm(os.environ['SET']); rm(os.getenv('UNSET', 'b')) => delete yes; delete b
    def f(): rm('a') =>
    def f(p, q='b'): rm(f'{p}/{q}')\nif __name__ == '__main__': f('a') => delete a/b
    DRY = True\nif not DRY: rm('a')\nelse: rm('b') => delete b
    if '--force' not in sys.argv: sys.exit(1)\nrm('a') =>
    p = 'a'\nif unknown(): p = 'b'\nrm(p) => delete b; delete a
    def f(): raise E()\ntry: f(); rm('a')\nexcept E: rm('b')\nfinally: rm('c') => delete b; delete c
    match sys.argv[1]:\n case 'x': rm('a')\n case 'one'|'y': rm('b')\n case _: rm('c') => delete b
    class A:\n def __init__(s, p): s.p = p\n def go(s): rm(s.p)\nA('a').go() => delete a
    n = 0\nfor x in unknown(): n += 1\nif n > 5: rm('a') => delete a
    for f in os.listdir('a'): rm(os.path.join('a', f)) => delete a/*
    for f in os.listdir('a'): rm(os.path.join('b', f)) => delete some of b/*
    for f in Path('a').iterdir():\n if f.suffix != '.o': continue\n f.unlink() => delete a/*.o
    for f in Path('a').iterdir():\n if f.name != 'keep': f.unlink() => delete a/*
    for f in glob.glob('a/*'):\n if os.path.getmtime(f) < 9: rm(f) => delete some of a/*
    for f in sorted(glob.glob('a/*.gz'))[:-3]: rm(f) => delete some of a/*.gz
    for r, _, n in os.walk('a'): [rm(f'{r}/{f}') for f in n if f.endswith('.o')] => delete a/**/*.o
    def git(*a): subprocess.run(['git', *a])\ngit('push', '-f') => git push -f
    subprocess.run('rm -r b', shell=True, cwd='a') => rm -r b; delete a/b
    os.system(f'rm -r {unknown()}/*') => rm -r ?/*; delete some of */*
    os.replace('a', 'b') => mv a b; delete a
    for f in Path('a').glob('*'): shutil.copy(f, Path('b') / f.name) => cp a/* b/
    os.rmdir('a') => rmdir a; delete a
""")
def test_python_that_would_run(code, expected):
    assert seen("SET=yes python bin/x.py one", {"bin/x.py": PYTHON + code}) == expected


@table(r"""
    rm(path.join(__dirname, '..', '/a')) => delete a
    rm(new URL('../a', import.meta.url)) => delete a
    const [, , p, q = 'b'] = process.argv; rm(`${p}/${q}`) => delete one/b
    rm(process.env.UNSET ?? 'a') => delete a
    f(); function f() { rm('a') } function g() { rm('b') } => delete a
    if (require.main === module) rm('a') => delete a
    if (import.meta.url === `file://${process.argv[1]}`) rm('a') => delete a
    const p = 'a'; for (const p of ['b']) { rm(p) } rm(p) => delete b; delete a
    switch (process.argv[2]) { case 'one': case 'x': rm('a'); break; default: rm('b') } => delete a
    fs.readdirSync('.').filter(f => f.endsWith('.o')).forEach(f => rm(f)) => delete *.o
    fs.readdir('.', (error, names) => names.map(f => rm(f))) => delete *
    app.delete('/a', () => rm('a')); app.listen(1, () => rm('b')) => delete b
""")
def test_javascript_that_would_run(code, expected):
    assert seen("node bin/x.js one", {"bin/x.js": NODE + code}) == expected


@table(r"""
    import psycopg2; psycopg2.connect(host='h', dbname='d').cursor().execute('TRUNCATE a') => sql: sql://h/d TRUNCATE a
    import sqlite3; sqlite3.connect('a.db').execute('DROP TABLE a') => sqlite3 a.db DROP TABLE a
    c.execute('SELECT 1'); print('DROP TABLE a') =>
    c.execute('CREATE TABLE a (b)'); c.execute('DROP TABLE a') =>
    B.metadata.drop_all(create_engine('mysql+x://h/d')) => sql: mysql://h/d DROP SCHEMA public CASCADE
    Order.objects.all().delete(); Order.objects.filter(a=1).delete() => sql:  DELETE FROM Order
    import pymongo; pymongo.MongoClient('mongodb://h').d.a.drop() => mongosh mongodb://h/d --eval db.items.drop()
    import redis; r = redis.Redis(host='h'); r.delete('a'); r.delete(*r.keys()) => redis-cli -h h FLUSHDB
    import boto3; boto3.resource('s3').Bucket('b').objects.all().delete() => aws s3 rm s3://b/ --recursive
    import boto3; boto3.client('rds').delete_db_instance(Id='a') => aws rds delete-db-instance --id a
    import kubernetes as k; k.client.CoreV1Api().delete_namespace('a') => kubectl delete namespace a
    import httpx; httpx.Client(base_url='http://h').delete('/a') => curl -X DELETE http://h/a
    import git; git.Repo().git.push('origin', force=True) => git push origin --force
""")  # noqa: E501
def test_a_python_library_is_the_command_that_it_equals(code, expected):
    assert seen("python x.py", {"x.py": code}) == expected


@table(r"""
    db.user.deleteMany({}); db.user.deleteMany({where: {id}}) => sql:  DELETE FROM user
    const k = require('knex')({connection: 'pg://h/d'}); k('a').del() => sql: pg://h/d DELETE FROM a
    const k = require('knex')({}); k('a').del().where({id}) =>
    fetch('http://h/a', {method: 'DELETE'}); fetch('http://h/b') => curl -X DELETE http://h/a
    new Map().delete('a'); app.delete('/a') =>
""")
def test_a_javascript_library_is_the_command_that_it_equals(code, expected):
    assert seen("node x.js", {"x.js": code}) == expected


ARGPARSE = """
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--version", action="version")
commands = parser.add_subparsers(dest="command")
commands.add_parser("list")
wipe = commands.add_parser("wipe")
wipe.add_argument("--folder", type=Path, default="a")
wipe.add_argument("--dry-run", action="store_true")
given = parser.parse_args()
if given.command == "wipe" and not given.dry_run:
    rm(given.folder)
"""
CLICK = """
import click
@click.group()
def main(): pass
@main.command()
@click.option("--folder", default="a")
@click.option("--dry-run", is_flag=True)
def wipe(folder, dry_run):
    dry_run or rm(folder)
main()
"""
COMMANDER = """
const {program} = require('commander');
program.command('wipe').option('--folder <name>', '', 'a').option('--dry-run')
  .action(options => options.dryRun || rm(options.folder));
"""


@pytest.mark.parametrize(
    ("command", "code"),
    [("python", PYTHON + ARGPARSE), ("python", PYTHON + CLICK), ("node", NODE + COMMANDER)],
    ids=["argparse", "click", "commander"],
)
def test_options_and_subcommands_decide(command, code, capsys):
    lines = ["wipe", "wipe --folder b", "wipe --dry-run", "list", "--help", "--version"]
    found = [seen(f"{command} x {line}", {"x": code}) for line in lines]
    assert found == ["delete a", "delete b", "", "", "", ""]
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("line", "files", "place"),
    [
        (
            "python bin/x.py",
            {
                "bin/x.py": "from lib import tidy\ntidy.wipe('a')\n",
                "lib/tidy.py": PYTHON
                + "def wipe(p):\n    rm(p)\nif __name__ == '__main__': rm('b')",
            },
            ("/p/lib/tidy.py", 5),
        ),
        ("python -c 'import x; x.f()'", {"x.py": PYTHON + "def f(): rm('a')"}, ("/p/x.py", 4)),
        (
            "npx tsx x.ts",
            {
                "x.ts": "import wipe from './y.js'\nwipe('a')\n",
                "y.ts": NODE + "export default function (p: string) {\n  rm(p)\n}",
            },
            ("/p/y.ts", 3),
        ),
        (
            "uv run tidy a",
            {
                "pyproject.toml": '[project.scripts]\ntidy = "shop.cli:main"\n',
                "src/shop/cli.py": PYTHON + "def main(): rm(sys.argv[1])",
            },
            ("/p/src/shop/cli.py", 4),
        ),
        ("python x.py", {"x.py": PYTHON + "os.system('sh y')", "y": "\nrm a"}, ("/p/y", 2)),
    ],
)
def test_the_projects_other_files_are_followed_to_the_line(line, files, place, save):
    saved = {name: save(text) if "." in name else text for name, text in files.items()}
    deletes = [action for action in actions(line, saved) if action.op == "delete"]
    assert [(action.path, action.source[:2]) for action in deletes] == [("/p/a", place)]


def test_modules_that_import_each_other_end():
    files = {"x.py": "from y import a\n" + PYTHON + "rm('a')", "y.py": "from z import a"}
    assert seen("python x.py", files | {"z.py": "from y import a\na()"}) == "delete a"


def test_a_minified_script_is_passed_over_and_the_command_says_so():
    command, *others = actions("node x.js", {"x.js": "fs.rmSync('a');" * 2000})
    assert "minified" in command.unseen
    assert not any(action.op for action in others)


@pytest.mark.parametrize(
    "work",
    [
        "".join(f"def f{n}(): f{n + 1}(); f{n + 1}(); f{n + 1}()\n" for n in range(30)),
        "a = [1, 2]\n" + "a = a + a\n" * 40 + "[[[x for x in a] for y in a] for z in a]\n",
        "a = " + "[" * 900 + "]" * 900 + "\n",
    ],
    ids=["calls", "loops", "nesting"],
)
def test_code_after_endless_work_is_still_seen(work):
    assert seen("python x.py", {"x.py": PYTHON + work + "rm('a')"}) == "delete a"


def test_damaged_code_keeps_the_command_readable():
    chance = random.Random(1)
    for _ in range(40):
        for command, code in (("python", PYTHON + ARGPARSE + CLICK), ("node", NODE + COMMANDER)):
            tokens = re.findall(r"\w+|\W", code)
            for _ in range(6):
                tokens[chance.randrange(len(tokens))] = chance.choice(tokens)
            first, *_ = actions(f"{command} x wipe", {"x": "".join(tokens)})
            assert first.command.program == command
