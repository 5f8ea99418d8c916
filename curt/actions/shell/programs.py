"""What curt knows about programs. To teach it another, add a row and a case in the tests.

A key is one or more names, separated by `|`. A name with a space is a subcommand, which also
takes its parent's options.
"""

from typing import NamedTuple


class Program(NamedTuple):
    """Every field but `operands` lists options, separated by spaces.

    `operands` gives each operand's role in turn, and one that ends in `...` takes as many as the
    others leave. The roles:

        _        nothing of interest
        read, write, delete
        into     where the operands before it are copied: a file, or a folder to hold them
        command  from here on the words are another command, which this one runs
        script   a file of shell commands. With none, they come from stdin
    """

    operands: str = ""
    values: str = ""  # take a value
    reads: str = ""  # take a file that is read, perhaps marked as `@file`
    writes: str = ""  # take a file that is written
    first: str = ""  # take the value that would have been the first operand
    into: str = ""  # take the folder that would have been the last operand
    chdir: str = ""  # take the folder to work in
    module: str = ""  # take a program to run, whose own arguments follow
    inline: str = ""  # take, or announce, a line of shell to run
    in_place: str = ""  # make it write the files that it reads
    inert: str = ""  # make it only look: no file is changed and no command is run
    long: bool = False  # `-name` is one option, not four
    hides_failure: bool = False  # it can succeed although the command it runs did not


_GREP_VALUES = "-A -B -C -m -d -D --include --exclude --exclude-dir --max-count --context"
_RG_VALUES = "-g -t -T -j -M -r --glob --iglob --type --type-not --max-depth --replace --sort"
_UV_VALUES = (
    "-p -w --python --with --with-editable --with-requirements --from --extra --group --package"
    " --project --env-file --index --index-url --only-group --no-group"
)
_CONTAINER_VALUES = (
    "-e -v -p -u -w -l -m --env --env-file --volume --publish --user --workdir --label --name"
    " --network --entrypoint --platform --mount --memory --restart"
)

_WRAPPERS = {
    "sudo|doas": Program(
        "command",
        "-u -g -h -p -C -r -t -T -U --user --group --host",
        chdir="-D --chdir",
        inert="-l -v",
    ),
    "su": Program("_", "-s -g --shell", inline="-c --command"),
    "env": Program("command", "-u --unset", chdir="-C --chdir", inline="-S --split-string"),
    "time": Program("command", "-f --format", writes="-o --output"),
    "timeout|gtimeout": Program("_ command", "-k -s --kill-after --signal"),
    "nohup|builtin|caffeinate|chronic|unbuffer|busybox": Program("command"),
    "exec": Program("command", "-a"),
    "command": Program("command", inert="-v -V"),
    "nice|ionice": Program("command", "-n -c --adjustment"),
    "stdbuf": Program("command", "-i -o -e"),
    "flock": Program("_ command", "-w -E --timeout", inline="-c --command"),
    "xvfb-run": Program("command", "-n -s -f -e -p"),
    "strace|ltrace": Program("command", "-e -p -s", writes="-o"),
    "setsid|coproc": Program("command", hides_failure=True),
    "watch": Program("command", "-n --interval", hides_failure=True),
    "xargs": Program(
        "command",
        "-I -L -n -P -s -d -E --max-args --max-procs --delimiter",
        reads="-a --arg-file",
        hides_failure=True,  # with no input, it may run nothing
    ),
    "sh|bash|zsh|dash|ksh|ash|fish": Program(
        "script _...", "-o -O --rcfile", inline="-c", inert="-n"
    ),
    "python|py|pypy": Program(values="-c -W -X", module="-m"),
    "coverage run": Program(values="--source --rcfile --include --omit", module="-m"),
    "uv": Program(values=_UV_VALUES, chdir="--directory"),
    "uv run|uv tool run": Program("command", module="-m"),
    "uvx": Program("command", _UV_VALUES),
    "npx|bunx|pnpx": Program("command", "-p --package", inline="-c --call"),
    "npm exec|pnpm exec|pnpm dlx|yarn exec|yarn dlx|bun x": Program("command", "-p --package"),
    "poetry run|pipenv run|pdm run|hatch run|rye run|pixi run|bundle exec": Program("command"),
    "pipx run": Program("command", "--spec --python"),
    "conda run|mamba run|micromamba run": Program("command", "-n -p --name --prefix"),
    "direnv exec": Program("_ command"),
}

_FILE_TOOLS = {
    "cat|tac|less|more|bat|wc|strings|rev|file|md5sum|sha1sum|sha256sum|shasum": Program("read..."),
    "zcat|cmp|comm|hexdump|xxd|od": Program("read...", "-n -l -s -j -N -t -A"),
    "base64": Program("read...", "-w -b", reads="-i", writes="-o"),
    "head|tail": Program("read...", "-n -c --lines --bytes"),
    "nl": Program("read...", "-b -n -s -v -w -i"),
    "cut|paste": Program("read...", "-d -f -c -b"),
    "diff": Program("read...", "-x -U -C -I --exclude"),
    "sort": Program("read...", "-k -t -S -T", writes="-o --output"),
    "uniq": Program("read write", "-f -s -w"),
    "source|.": Program("read _..."),
    "grep|egrep|fgrep|zgrep": Program("_ read...", _GREP_VALUES, first="-e -f --regexp --file"),
    "rg|ag": Program("_ read...", f"{_GREP_VALUES} {_RG_VALUES}", first="-e -f --regexp --file"),
    "sed|gsed": Program("_ read...", first="-e -f --expression --file", in_place="-i --in-place"),
    "awk|gawk|mawk": Program("_ read...", "-F -v -i", first="-f", in_place="-i=inplace"),
    "perl": Program("_ read...", "-M -I", first="-e -E", in_place="-i"),
    "jq|yq": Program("_ read...", "--indent", first="-f --from-file", in_place="-i --inplace"),
    "cp": Program("read... into", "-S --suffix", into="-t --target-directory"),
    "install": Program("read... into", "-m -o -g --mode", into="-t --target-directory"),
    "rsync|scp": Program(
        "read... into", "-e -i -o -P -F --exclude --include --filter", inert="--dry-run"
    ),
    "mv|git mv": Program("delete... into", "-S --suffix", into="-t --target-directory"),
    "ln": Program("_... into", into="-t --target-directory"),
    "rm|rmdir|unlink|trash": Program("delete..."),
    "git rm": Program("delete...", inert="--cached -n --dry-run"),
    "shred": Program("delete...", "-n -s"),
    "tee|sponge": Program("write..."),
    "touch": Program("write...", "-d -t -r --date --reference"),
    "mkdir": Program("write...", "-m --mode"),
    "truncate": Program("write...", "-s -r --size"),
    "chmod|chown|chgrp": Program("_ write..."),
    "dd": Program(reads="if", writes="of"),
    "curl": Program(
        values="-X -H -u -A -e -b -m -w -x -r --request --header --user --max-time --retry --url"
        " --data-raw --write-out --connect-timeout --proxy",
        reads="-T -K --upload-file --config @-d @-F @--data @--data-binary @--json @--form"
        " @--data-urlencode",
        writes="-o -c -D --output --cookie-jar --dump-header",
    ),
    "wget": Program(
        values="-P -U -t -T --header",
        reads="-i --input-file --post-file --body-file",
        writes="-O -o --output-document",
    ),
    "curt|curt_cli": Program(values="--store", writes="-o --output"),
    "find": Program(long=True),  # its expression is a language of its own: see `commands`
}

_SUBCOMMAND_TOOLS = {
    "git": Program(values="-c --git-dir --work-tree --namespace --config-env", chdir="-C"),
    "git commit|git tag|git merge": Program(
        values="-m --message --author --date", reads="-F --file"
    ),
    "git push": Program(values="-o --push-option --repo --receive-pack"),
    "git log|git show|git diff": Program(values="-n -S -G -L --grep --author --since --until"),
    "git checkout|git worktree|git clone": Program(values="-b -B --branch --depth"),
    "git restore": Program(values="-s --source"),
    "git clean": Program(values="-e --exclude"),
    "git stash": Program(values="-m --message"),
    "gh|glab": Program(values="-R --repo -t --title -b --body -X --method -H -q --jq --json"),
    "kubectl|oc": Program(
        values="-n -l -o -c -s --namespace --context --kubeconfig --cluster --user --server --as"
        " --selector --output --container --token"
    ),
    "kubectl apply|kubectl create|kubectl delete|kubectl replace": Program(reads="-f --filename"),
    "helm": Program(values="-n -f --namespace --kube-context --kubeconfig --values --set"),
    "docker|podman": Program(values="-H -c --host --context --config --log-level"),
    "docker run|docker exec|docker create|podman run": Program(values=_CONTAINER_VALUES),
    "docker build|podman build": Program(values="-f -t --file --tag --target --build-arg"),
    "docker compose|docker-compose": Program(
        values="-f -p --file --project-name --profile --env-file"
    ),
    "npm": Program(values="-w --workspace --registry --tag --loglevel", chdir="-C --prefix"),
    "pnpm|yarn|bun": Program(values="-F --filter --registry", chdir="-C --dir --cwd"),
    "pip": Program(values="-r -c -e -i -t --requirement --index-url --target --proxy --python"),
    "uv pip|uv add": Program(values="-r -c -e --requirement"),
    "poetry": Program(chdir="-C --directory"),
    "cargo": Program(
        values="-p -j -F -Z --package --manifest-path --features --target --config --color --bin"
    ),
    "go": Program(values="-run -o -tags -timeout -count -ldflags", chdir="-C", long=True),
    "make|gmake": Program(values="-f -I -o -W --file", chdir="-C --directory"),
    "just": Program(values="-f -d --justfile"),
    "pytest": Program(values="-k -m -p -n -c -o -W --tb --ignore --maxfail"),
    "terraform|tofu|java": Program(values="-cp -classpath -jar -var -target", long=True),
    "mvn|gradle|gradlew": Program(values="-f -p -pl -s -x", long=True),
    "aws": Program(values="--profile --region --output --endpoint-url --query"),
    "gcloud|az": Program(values="--project --account --region --zone --subscription --format"),
    "systemctl": Program(values="-H -M -t --host"),
    "apt|apt-get|dnf|yum|brew": Program(values="-o -t -c"),
    "ssh": Program(values="-i -p -l -o -F -J -L -R -D"),
}

PROGRAMS = {
    name: program
    for table in (_WRAPPERS, _FILE_TOOLS, _SUBCOMMAND_TOOLS)
    for names, program in table.items()
    for name in names.split("|")
}
