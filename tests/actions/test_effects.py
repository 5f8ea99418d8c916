"""What one simple command does. The commands here are text: none is run."""

import shlex
from collections import Counter
from random import Random

import pytest

import curt
from curt.actions.action import Word
from curt.actions.request import Request
from curt.actions.shell.commands import Elsewhere, invoke, load_reader
from curt.actions.shell.programs.table import PROGRAMS, SUBJECTS, names_in
from curt.errors import LimitError
from curt.model.site import Site
from tests.helpers import policy


def effects(line, stdin=None, listed=None):
    """A word that starts with `$` is computed, and one that has a star is a glob."""
    words = [Word(text, text.startswith("$"), "*" in text) for text in shlex.split(line)]
    globs = None if listed is None else [Word(text, is_glob=True) for text in listed.split()]
    return invoke(words, stdin, globs)


def texts(words):
    return " ".join(word.text for word in words)


def runs(found):
    lines = [word.text for word in [found.script, *found.scripts] if word]
    return [texts(words) for words in found.inner] + [f"sh: {line}" for line in lines]


def files(found):
    local = [f"{op} {'?' if word.computed else word.text}" for op, word in found.files]
    remote = [f"{op} {host}:{word.text}" for op, host, word in found.remote_files]
    return ", ".join(local + remote)


def cases(table):
    """Parameters from lines of `command => expected`."""
    rows = [line.strip().rpartition(" =>") for line in table.strip().splitlines()]
    return pytest.mark.parametrize(
        ("line", "expected"), [(line, expected.strip()) for line, _, expected in rows]
    )


@cases("""
    mise exec node@20 -- npm test => npm test
    mise x -c 'a && b' => sh: a && b
    asdf exec a -x => a -x
    microk8s kubectl -n a delete b => kubectl -n a delete b
    ansible web -m shell -a a --check =>
    ansible web -m apt -a name=git =>
    nvm exec 20 node a => node a
    nvm exec --lts node a => node a
    fnm exec --using 20 a => a
    volta run --node 20 a => a
    rustup run nightly cargo test => cargo test
    nix-shell -p jq --run 'a | b' => sh: a | b
    nix develop .#ci -c a -c b => a -c b
    devbox run -- a b => sh: a b
    dotenv -e .env.test -- a -e b => a -e b
    dotenv -f .env run a => a
    dotenv list =>
    dotenvx run -f .env -- a => a
    doppler run -p shop -c prd -- a => a
    doppler run --command 'a; b' => sh: a; b
    op run --env-file .env -- a => a
    aws-vault exec prod -- aws s3 ls => aws s3 ls
    aws-vault exec prod aws s3 ls => aws s3 ls
    chamber exec shop db -- a => a
    sops exec-env secrets.yaml 'a b' => sh: a b
    railway run -e production a => a
    rtk git push -f => git push -f
    rtk proxy a => a
    script -qc 'a b' /dev/null => sh: a b
    script -q /dev/null a b => a b
    hyperfine -w 3 -p c 'a 1' b => sh: c | sh: a 1 | sh: b
    taskset -c 0,1 a => a
    env - A=1 a => a
    watch -n 1 'a; b' => sh: a; b
    git submodule foreach --recursive git clean -fdx => sh: git clean -fdx
    git rebase -x a --exec b main => sh: a | sh: b
    tmux new -d -s dev 'a b' => sh: a b
    tmux send-keys -t dev C-c 'a b' Enter => sh: a b
    tmux send-keys -t dev 'a b' =>
    screen -dmS dev a -b => a -b
    screen -S dev -X stuff 'a b^M' => sh: a b
    screen -S dev -X quit =>
    pnpm -F web prisma db push => prisma db push
    pnpm build =>
    yarn workspace web vitest => yarn vitest
    bun run tsc => tsc
    bun scripts/seed.ts --all => scripts/seed.ts --all
    bun install =>
    npx -y prisma@5.1 db push => prisma db push
    npx @scope/tool@latest a => @scope/tool a
    uvx ruff==0.3 check => ruff check
    uv run seed.py a => python seed.py a
    php -d a=b artisan migrate:fresh --force => artisan migrate:fresh --force
    python3 -u manage.py flush => manage.py flush
    node node_modules/.bin/knex migrate:down => node_modules/.bin/knex migrate:down
    bash -e deploy.sh -c prod => deploy.sh -c prod
    python $script =>
    newtool exec --profile x -- a b => a b
    newtool run -- --flag =>
    newtool show -- a =>
    cargo run -- rm a =>
    npm run test -- rm a =>
""")
def test_what_a_wrapper_runs(line, expected):
    assert " | ".join(runs(effects(line))) == expected


def test_a_guessed_wrapper_proves_nothing():
    assert effects("newtool run -- pytest").hides_failure
    assert not effects("mise exec -- pytest").hides_failure


@cases("""
    env -i A=1 B=2 a C=3 => A=1 B=2
    sudo -u ci A=1 a => A=1
    cross-env NODE_ENV=test a => NODE_ENV=test
    docker run -e A=1 --env=B=2 -e C image a => A=1 B=2
""")
def test_the_environment_that_is_set(line, expected):
    assert " ".join(effects(line).environment) == expected


@cases("""
    ssh -i key -p 22 me@prod rm -rf /srv => prod: sh: rm -rf /srv
    ssh prod -t 'A=1 a; b' => prod: sh: A=1 a; b
    ssh prod rm $file => prod: rm $file
    docker exec -it -u root db psql -c x => db: psql -c x
    docker -H ssh://prod container exec db a => ssh://prod/db: a
    docker compose -f a.yml exec -T db a -v => db: a -v
    docker-compose run --rm web a => web: a
    podman run --entrypoint sh alpine -c a => alpine: sh -c a
    docker run hashicorp/terraform:1.9 destroy => hashicorp/terraform:1.9: terraform destroy
    docker run -d redis --save 60 => redis: redis --save 60
    kubectl --context live -n prod exec -it db-0 -c main -- a -n b => live/prod/db-0: a -n b
    oc run once --image alpine -- a => once: a
    heroku run rails db:drop -a shop => shop: sh: rails db:drop
    heroku run -a shop -- ls -a => shop: sh: ls -a
    fly ssh console -a shop -C 'a b' => shop: sh: a b
    vagrant ssh -c a => vagrant: sh: a
    ansible -f 5 web -b -m ansible.builtin.shell -a 'a; b' => web: sh: a; b
    ansible all -a 'a b' => all: sh: a b
    gcloud compute ssh me@vm --zone z --command a => vm: sh: a
""")
def test_what_runs_elsewhere(line, expected):
    found = effects(line)
    assert ": ".join([found.elsewhere.host, *runs(found)]) == expected


def test_a_container_has_its_mounts_and_its_folder():
    found = effects(
        "docker run --rm -v /home/me:/work:ro -v data:/data -v /anonymous -w /work"
        " --mount type=bind,src=.,dst=/app alpine ls"
    )
    mounts = ((Word("/home/me"), "/work"), (Word("data"), "/data"), (Word("."), "/app"))
    assert found.elsewhere == Elsewhere("alpine", "/work", mounts, is_disposable=True)


@pytest.mark.parametrize(
    "line", ["docker exec db a", "docker compose run db a", "docker run --volumes-from db image a"]
)
def test_a_container_that_may_hold_data_is_not_disposable(line):
    assert not effects(line).elsewhere.is_disposable


@cases("""
    bash => shell
    sh -s -- -y => shell
    ssh prod => shell
    sudo -i => shell
    source /dev/stdin => shell
    ssh -N prod =>
    ssh prod cat =>
    bash --version =>
    bash -ec 'a b' c => a b
    sh install.sh => install.sh
    source env.sh a => env.sh
    python3.12 => stdin
    python - a => stdin
    node --input-type module => stdin
    ruby => stdin
    perl -w => stdin
    php => stdin
    deno run -A - => stdin
    bun run - => stdin
    lua => stdin
    pwsh -NoProfile -Command - => shell
    python -m json.tool =>
    python --version =>
    python -c 'print(1)' => print(1)
    node -pe 1 => 1
    perl -ne print => print
    deno eval 1 => 1
    python setup.py install => setup.py
    pwsh -ExecutionPolicy Bypass -File a.ps1 => a.ps1
""")
def test_where_code_comes_from(line, expected):
    found = effects(line)
    sources = {"shell": found.runs_stdin, "stdin": found.interprets_stdin}
    used = [name for name, is_used in sources.items() if is_used]
    assert " ".join(used + [word.text for word in found.interprets]) == expected


@cases("""
    pwsh -c 'git push' => git push
    powershell.exe -NoProfile -COMMAND git push => git push
    powershell 'git push' => git push
    pwsh -enc ZwBpAHQA => git
    cmd //c rd /s build => rd /s build
    pwsh build.ps1 =>
    pwsh -Version =>
""")
def test_the_line_that_a_shell_of_windows_runs(line, expected):
    script = effects(line).script
    assert (script.text if script else "") == expected


@cases("""
    import shutil; shutil.rmtree('/a', ignore_errors=True) => delete /a
    from shutil import rmtree as wipe; wipe(path='a') => delete a
    import os; os.remove(os.path.expanduser('~/a')) => delete ~/a
    import os; os.rmdir('~') => delete ./~
    import os; os.unlink(os.path.join(os.environ['HOME'], 'a', 'b')) => delete ~/a/b
    from pathlib import Path; (Path.home() / 'a').unlink() => delete ~/a
    from pathlib import Path; p = Path('~/a').expanduser(); p.parent.rmdir() => delete ~
    from pathlib import Path; [p.unlink() for p in Path('a').rglob('*.o')] => delete a/**/*.o
    import os; [os.remove(f'{d}/x') for d in ('a', 'b')] => delete a/x, delete b/x
    import os; p = 'a'; p = 'b'; os.remove(p + '.o'); p = 'c' => delete b.o
    import os; p = 'a'; p += x; os.remove(p) => delete ?
    import os; p = 'a'; f = lambda p: os.remove(p); f(x) => delete ?
    import os, sys; os.remove(sys.stdin.read()) => delete ?
    import os; os.remove('$DIR/a') => delete ?
    import os; os.chdir('/a'); os.remove('b') => delete /a/b
    import os; os.system('rm -rf ~/a') => sh: rm -rf ~/a
    import os; os.system(f'rm -r {d}') => sh: rm -r ${value_of_d}
    import subprocess as s; s.run(['git', 'commit', '-m', 'a; b']) => sh: git commit -m 'a; b'
    import subprocess; subprocess.call('git gc'.split(), cwd='/a') => sh: cd /a; git gc
    import subprocess; c = ['git'] + more; subprocess.run(c) => sh: git "${value_of_more_item}"
    import subprocess; subprocess.run(command) =>
    print("os.system('rm -rf /')"); open('a', 'w').write('shutil.rmtree("/")') => write a
    names = ['a']; names.remove('a') =>
""")
def test_inline_python(line, expected):
    for found in (effects(shlex.join(["python3", "-c", line])), effects("python3 -", stdin=line)):
        assert files(found) + "".join(runs(found)) == expected
        assert not found.opaque


@cases("""
    require('fs').rmSync(require('os').homedir(), {recursive: true}) => delete ~
    fs.unlinkSync(path.join(process.env.HOME, 'a')) => delete ~/a
    import {rm} from 'node:fs/promises'; const d = 'a'; await rm(`${d}/b`) => delete a/b
    for (const d of ['a', 'b']) fs.rmSync(d) => delete a, delete b
    const f = 'a'; names.forEach(f => fs.rmSync(f)) => delete ?
    const {execSync} = require('child_process'); execSync('git push -f') => sh: git push -f
    child_process.spawnSync('git', ['gc'], {cwd: 'a'}) => sh: cd a; git gc
    console.log("fs.rmSync('/')"); /child_process/.exec('rm a') =>
""")
def test_inline_javascript(line, expected):
    found = effects(shlex.join(["node", "-e", line]))
    assert files(found) + "".join(runs(found)) == expected


@cases("""
    python -c "open('a'); open('b', 'wb'); open('c', mode='a')" => read a, write b, write c
    python -c "import os; os.chdir('/x'); open('a', 'r+')" => read /x/a, write /x/a
    python -c "from pathlib import Path; (Path.home() / 'a').read_text()" => read ~/a
    python -c "from pathlib import Path; Path('a').open('w')" => write a
    python -c "import webbrowser; webbrowser.open('a'); open(name)" =>
    node -e "require('fs').readFileSync('a'); fs.promises.appendFile('b', c)" => read a, write b
    ansible web -m file -a 'path=/srv/a state=absent' => delete web:/srv/a
    ansible web -m file -a 'path=/srv/a state=directory' =>
""")
def test_files_that_code_or_a_task_names(line, expected):
    assert files(effects(line)) == expected


@cases("""
    python -c "print(open('a').read())" => printed
    python -c "with open('a') as f: d = json.load(f); print(d['key'])" => printed
    python -c "for line in open('a'): print(line.strip())" => printed
    node -e "console.log(fs.readFileSync('a').toString())" => printed
    python -c "print(len(open('a').read()))" =>
    python -c "a = open('a').read(); print('done')" =>
    python -c "open('a', 'w').write('b')" => overwritten
    python -c "a = open('a').read(); open('a', 'w').write(a + 'b')" =>
""")
def test_what_code_does_with_the_text_of_a_file(line, expected):
    found = effects(line)
    assert "printed" * found.prints_files + "overwritten" * len(found.overwrites) == expected


def test_the_letters_of_a_value_are_no_options():
    assert effects("tool -ab=no").command.options == {"-ab", "-a", "-b"}


def test_a_value_that_doubles_again_and_again_is_unknown():
    code = "import os\na = 'x'\n" + "a = a + a\n" * 200 + "os.remove(a)"
    assert files(effects("python", stdin=code)) == "delete ?"


@cases(r"""
    psql -h db -c 'DROP  TABLE a; select 1;' -c '\dt' shop => DROP TABLE a | select 1 | \dt
    psql -c "SELECT 'it''s; DROP', \"a;b\" /* DROP */ -- DROP" => SELECT '', "a;b"
    psql -c "SELECT 'C:\'; DROP TABLE a" => SELECT '' | DROP TABLE a
    psql -c 'CREATE FUNCTION f() AS $x$ DELETE FROM a; $x$' => CREATE FUNCTION f() AS ''
    psql -c 'DO $$ BEGIN DROP TABLE a; END $$' => DROP TABLE a | DO ''
    mysql -psecret -e "SELECT 'a\'; DROP' # DROP" shop => SELECT ''
    mariadb --exec='TRUNCATE a' => TRUNCATE a
    sqlite3 -separator , a.db .tables 'DELETE FROM a' => .tables | DELETE FROM a
    duckdb a.db -c 'DROP TABLE a' => DROP TABLE a
    clickhouse client -q 'DROP TABLE a' => DROP TABLE a
    cockroach sql --url u -e 'DROP TABLE a' => DROP TABLE a
    sqlcmd -S db -Q 'DROP TABLE a' => DROP TABLE a
    bq --location EU query --nouse_legacy_sql 'DROP TABLE a' => DROP TABLE a
    wrangler d1 execute shop --remote --command 'DROP TABLE a' => DROP TABLE a
    turso db shell shop 'DROP TABLE a' => DROP TABLE a
    cypher-shell -u neo 'MATCH (n) DETACH DELETE n // all' => MATCH (n) DETACH DELETE n
    mongosh shop --eval 'use("a;b"); db.a.drop() // all' => use("a;b") | db.a.drop()
    redis-cli -h prod -n 2 LRANGE a 0 -1 => LRANGE a 0 -1
    psql -f drop.sql =>
""")
def test_the_statements_of_a_database_client(line, expected):
    assert " | ".join(effects(line).statements) == expected


@pytest.mark.parametrize(
    ("line", "stdin", "statements"),
    [
        ("psql", "\\c shop\nDELETE\n  FROM a -- all\n;", ["\\c shop", "DELETE FROM a"]),
        ("sqlcmd", "USE a\nGO\nDROP TABLE b\ngo\n", ["USE a", "DROP TABLE b"]),
        ("prisma db execute --stdin", "DROP TABLE a;", ["DROP TABLE a"]),
        ("mongosh", "use shop\ndb.a\n  .drop()", ["use shop", "db.a .drop()"]),
        ("valkey-cli", "SELECT 1\nFLUSHDB\n", ["SELECT 1", "FLUSHDB"]),
        ("psql -c 'COPY a FROM STDIN'", "DROP", ["COPY a FROM STDIN"]),
    ],
)
def test_statements_on_stdin(line, stdin, statements):
    assert effects(line, stdin).statements == statements


@pytest.mark.parametrize(
    ("pattern", "hits", "misses"),
    [
        ("git reset --hard", ["git reset --har", "git -C a reset --ha @"], ["git reset --help"]),
        ("git commit --no-verify", ["git commit --no-verif"], ["git commit --no-edit"]),
        ("git push --force-with-lease", ["git push --force-w"], ["git push --force"]),
        ("git push --force", ["git push --force"], ["git push --force-with"]),
        ("git commit --allow-empty", ["git commit --allow-empty"], ["git commit --all"]),
        ("git commit --signoff", ["git commit --signo"], ["git commit --s"]),
        ("git am --whitespace=fix", ["git am --white=fix"], ["git am --white=warn"]),
        ("git diff --color-words", ["git diff --color-w"], ["git diff --color"]),
        ("rm --recursive", ["rm --rec a"], ["rm -- --rec"]),
        ("kubectl delete --force", ["kubectl delete --force"], ["kubectl delete --forc"]),
        ("kubectl -n prod", ["kubectl -n=prod get", "kubectl -nprod get"], ["kubectl get prod"]),
        ("aws s3 rm", ["aws --profile x s3 --region y rm"], ["aws --profile s3 rm"]),
        ("terraform apply -destroy", ["terraform -chdir=d apply --destroy"], ["terraform apply"]),
        ("git switch main", ["git -c a=b switch main"], ["git switch -c main"]),
        ("docker compose rm db", ["docker compose -f a rm -f db"], ["docker compose -f rm db"]),
        ("docker run --privileged", ["docker run --privileged a"], ["docker run a b --privileged"]),
        ("php artisan migrate --force", ["php artisan migrate --force"], ["php artisan migrate"]),
    ],
)
def test_options_are_read_as_the_program_reads_them(pattern, hits, misses):
    gate = curt.Gate(policy(f'map run "{pattern}" as hit\nblock hit'))
    verdicts = [gate.call("c", "Bash", {"command": line}).action for line in hits + misses]
    assert verdicts == ["deny"] * len(hits) + ["allow"] * len(misses)


def test_an_option_of_git_itself_is_not_one_of_its_subcommand():
    assert texts(effects("git -C a commit -C HEAD").folders) == "a"


@cases("""
    rsync -avP a b => read a, write b
    rsync -a --delete a/ /b/ => read a/., write /b/., delete /b/*
    rsync -a --delete-after a /b/ => read a, write /b/a, delete /b/a/*
    rsync -avn --delete a/ /b =>
    rsync -e ssh --del a/ me@h:/b => read a/., write h:/b, delete h:/b/*
    rsync --remove-source-files h:a . => write ./a, read h:a, delete h:a
    scp -P 22 -i key a h: => read a, write h:./a
    scp logs/a:1 C:/b => read logs/a:1, write C:/b
    docker cp db:/a b => write b, read db:/a
    kubectl cp a prod/db:/b => read a, write db:/b
    aws s3 cp .env s3://b/c --acl private => read .env
    aws s3 sync s3://b a --delete => write a, delete a/*
    aws s3 sync a s3://b --dryrun =>
    rclone sync a drive:b => read a, write drive:b, delete drive:b/*
    curl -sO https://h/a/b.sh?c=/d => write b.sh
    curl --output-dir d -o a https://h/b => write d/a
    curl -d me@example.com -F a=@b https://h => read b
    wget -P d https://h/a.sh https://h => write d/a.sh, write d/index.html
    wget -O a https://h/b => write a
    http POST h file@a name=me@example.com => read a
    tar czf a.tgz -C d b --exclude c => read d/b, write a.tgz
    tar -xzf a.tgz -C d b => read a.tgz, write d
    zip -r a.zip b -x c d => read b, write a.zip
    git add -f .env => read .env
    git add -n .env =>
    gh gist create -d note .env => read .env
    gh release create v1 -n notes a.zip => read a.zip
    ssh -i key h =>
    docker compose --env-file .env up =>
    chown -R me:me a => write a
    chmod --reference a b => write b
    cp -t d a => read a, write d/a
    cp *.txt d => read *.txt, write d/*.txt
    install -d a b => write a, write b
    ln -s /a/b => write ./b
    jq --arg a b .c d => read d
    grep -l a b => read b
    rg --files a =>
    perl -pi -e s/a/b/ c => read c, write c
    ruby bin/rails db:drop =>
""")
def test_the_files_that_are_touched(line, expected):
    assert files(effects(line)) == expected


@cases("""
    tee a b => a b
    tee --app a =>
    cp a b => b
    cp a ~/ => ~/a
    cp -n a b =>
    cp -r a b =>
    mv a b => b
    mv --no-clobber a b =>
    ln -sf a b => b
    ln -s a b =>
    dd if=a of=b => b
    dd if=a of=b conv=notrunc =>
    truncate -s 0 a => a
    sort -o a b => a
    sed -i s/a/b/ c =>
    touch a =>
""")
def test_the_files_that_lose_their_text(line, expected):
    assert texts(effects(line).overwrites) == expected


@cases("""
    cat a => files
    cat a - => files stdin
    head -n 1 => stdin
    grep -i key a => files
    grep -c key a =>
    grep -q key =>
    rg -l key a =>
    sed -n 1p a => files
    sed -i 1d a =>
    jq . => stdin
    base64 -d => stdin
    tee a => stdin
    sort -o b a =>
    dd if=a => files
    dd if=a of=b =>
    cp a /dev/stdout => files
    cp a b =>
    wc a =>
    sha256sum =>
    source a =>
    curl -d @a -o /dev/stdout h =>
""")
def test_whose_text_is_printed(line, expected):
    found = effects(line)
    printed = {"files": found.prints_files, "stdin": found.prints_stdin}
    assert " ".join(name for name, is_printed in printed.items() if is_printed) == expected


@cases("""
    find . -name *.pyc -delete => delete ./**/*.pyc
    find -L a b -maxdepth 1 -iname *.o -delete => delete a/*.o, delete b/*.o
    find a ( -name b -o -name c ) -delete => delete a/**/b, delete a/**/c
    find a -name b -o -name c -delete => delete a/**/c
    find a -not -name b -delete => delete a/**/*
    find a ! ( -name b -o -name c ) -delete => delete a/**/*
    find ~ -type f -mtime +30 -delete => delete ~/**/*
    find a -delete => delete a, delete a/**/*
    find . -name .git -prune -o -name b -delete => delete ./**/b
    find . -path ./a -prune -o -type f -delete => delete ./**/*
    find . -path */cache/* -name *.o -delete => delete ./**/cache/**/*.o
    find . -path ./build/* -delete => delete ./build/**/*
    find . -type d -empty -delete =>
    find . ! -empty -delete => delete ./**/*
    find . -regex .*o -delete => delete ?
    find $d -name a -delete => delete ?
    find . -name -delete =>
    find . -name a -prune -exec rm -r {} + => rm -r ./**/a
    find . -name a -exec mv {} {}.bak ; -exec b ; => mv ./**/a ./**/a.bak | b
    find a -maxdepth 0 -exec expr 1 + {} ; => expr 1 + a
    fd -e o -e a . src -X rm => rm src/**/*.o src/**/*.a
    fd ^dist$ -x rm -r {} => rm -r ./**/dist
""")
def test_what_find_acts_on(line, expected):
    found = effects(line)
    assert files(found) + " | ".join(runs(found)) == expected


@cases("""
    find a -name *.md => a/**/*.md
    find => ./**/*
    find . -name b -prune -o -name c -print0 => ./**/c
    find . -name a -printf %s => ?
    fd -g *.md => ./**/*.md
    ls -t a/*.log => a/*.log
    ls -l a/*.log => ?
    ls a => ?
    grep -l x *.py => *.py
    grep -rl x . => ?
    sort -r => in/*.md
    head -n 3 => in/*.md
    grep -v old => in/*.md
    xargs grep -l x => in/*.md
    xargs grep x => ?
    sort a => ?
    sed s/a/b/ => ?
""")
def test_the_paths_that_are_listed(line, expected):
    listed = effects(line, listed="in/*.md").lists
    assert ("?" if listed is None else texts(listed)) == expected


def test_what_grep_picks_out_of_everything_is_unknown():
    assert effects("grep pyc", listed="./**/*").lists is None


@cases("""
    xargs -0 rm -f => rm -f *.a *.b
    xargs -I % cp % d => cp *.a *.b d
    xargs -i mv {} {}.old => mv *.a *.a.old | mv *.b *.b.old
    xargs -a list rm => rm ${input_of_xargs}
    parallel -j 4 rm => sh: rm *.a *.b
    parallel 'a {}; b' ::: 1 2 => sh: a 1; b | sh: a 2; b
    parallel mv {} {.} ::: 1 => mv 1 ${input_of_parallel}
    parallel ::: 'a 1' b => sh: a 1 | sh: b
""")
def test_input_is_filled_in(line, expected):
    assert " | ".join(runs(effects(line, listed="*.a *.b"))) == expected


def test_input_that_is_text_or_unknown():
    assert runs(effects("xargs rm", stdin="a 'b c'\n")) == ["rm a b c"]
    [[_, supplied]] = effects("xargs rm").inner
    assert supplied.is_unknown and supplied.text == "${input_of_xargs}"


@cases(r"""
    find "/a/$x" -name '*.o' -delete => /a/*/**/*.o
    rsync -a --delete b/ "/a/$x" => /a/*/*
    b | xargs -I{} rm -r /a/{}/c => /a/*/c
    python -c "import os; os.remove(f'/a/{name}.o')" => /a/*.o
    python -c "import shutil, tempfile; shutil.rmtree(tempfile.mkdtemp())" => /tmp/*
""")
def test_what_is_known_of_a_path_is_kept(line, expected):
    actions = Request("Bash", {"command": line}, Site.of("/p", "/h")).actions
    assert [action.outline for action in actions if action.op == "delete"] == [expected]


@pytest.mark.parametrize(
    ("line", "stdin"),
    [
        (f"find {' '.join(map(str, range(100)))} {'-delete ' * 300}", None),
        ("python", f"import os\nc = '{'a' * 9000}'\n" + "os.system(c)\n" * 500),
    ],
    ids=["find", "python"],
)
def test_a_short_command_cannot_grow_without_limit(line, stdin):
    with pytest.raises(LimitError, match="limit"):
        effects(line, stdin)


def test_no_program_has_two_rows():
    names = Counter(name for each in SUBJECTS for key in each.PROGRAMS for name in names_in(key))
    assert [name for name, count in names.items() if count > 1] == []


def test_every_reader_that_a_row_names_exists():
    assert all(callable(load_reader(row.reader)) for row in PROGRAMS.values() if row.reader)


ODD_WORDS = ["", "-", "--", "(", ")", "!", ";", "+", "{}", ":::", "a", "a=b", "h:", "$a", "*", "'"]
ODD_WORDS += ["-o", "-exec", "-path", "-name", "-delete", "-x", "-X", "-a", "--delete", "/c", "cf"]


@pytest.mark.parametrize("seed", range(5))
def test_any_words_can_be_read(seed):
    random = Random(seed)
    for name, row in PROGRAMS.items():
        own = f"{row.values} {row.inline} {row.code} {row.module} {row.reads} {row.pairs}".split()
        rest = random.choices(ODD_WORDS + own[:8], k=random.randrange(6))
        found = effects(shlex.join([*name.split(), *rest]), stdin=random.choice([None, "a '"]))
        assert all(found.inner), (name, rest)
        assert set(found.overwrites) <= {word for op, word in found.files if op == "write"}
