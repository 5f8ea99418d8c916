"""Programs whose job is to run another."""

from curt.actions.shell.programs.program import Program

_USERS_AND_LIMITS = {
    "sudo|doas": Program(
        "command",
        "-u -g -h -p -C -r -t -T -U -R --user --group --host --prompt --chroot",
        chdir="-D --chdir",
        inert="-l -v -V -K --list --validate --version --help",
        opens_shell=True,
    ),
    "su": Program("_", "-s -g -G --shell --group", inline="-c --command", opens_shell=True),
    "runuser": Program(values="-u -g -s --user", inline="-c --command", dashes=True),
    "gosu|su-exec|setuidgid": Program("_ command"),
    "pkexec": Program("command", "--user"),
    "env": Program("command", "-u --unset", chdir="-C --chdir", inline="-S --split-string"),
    "nohup|builtin|busybox|fakeroot|winpty|torsocks|dbus-run-session|dumb-init|tini": Program(
        "command"
    ),
    "noglob|nocorrect|-": Program("command"),  # zsh
    "exec": Program("command", "-a"),
    "command": Program("command", inert="-v -V"),
    "caffeinate": Program("command", "-t -w"),
    "arch": Program("command", "-arch", long=True),
    "nice|ionice": Program("command", "-n -c -p --adjustment --class --classdata"),
    "taskset|chrt": Program("_ command", inert="-p --pid"),
    "numactl": Program("command", "-C -N -m -i -p"),
    "prlimit|firejail": Program("command"),
    "unshare": Program("command", "-S -G -R", chdir="-w --wd", opens_shell=True),
    "proxychains": Program("command", "-f"),
    "sandbox-exec": Program("command", "-f -n -p -D"),
    "flock": Program("_ command", "-w -E --timeout --wait", inline="-c --command"),
    "xvfb-run": Program("command", "-n -s -f -e -p -w --server-args --server-num"),
    "sshpass": Program("command", "-p -f -d -P"),
    "ip netns exec": Program("_ command"),
    "wsl": Program("command", "-d -u --distribution --user --cd", inert="-l --list --unregister"),
    "systemd-run": Program(
        "command",
        "-u -p -M -H --unit --property --description --slice --uid --gid --nice --on-calendar"
        " --on-active",
        chdir="--working-directory",
        env="-E --setenv",
        hides_failure=True,
    ),
}

_TIMERS_AND_FILTERS = {
    "time|gtime": Program("command", "-f --format", writes="-o --output", keeps="-a --append"),
    "timeout|gtimeout": Program("_ command", "-k -s --kill-after --signal"),
    "chronic|unbuffer|valgrind|rtk, rtk proxy|err|test|summary": Program("command"),
    "rtk read": Program("read...", "-l -m --level --max-lines --tail-lines", prints=True),
    "stdbuf": Program("command", "-i -o -e"),
    "strace|ltrace": Program("command", "-e -p -s -u -P -E", writes="-o"),
    "perf stat|record": Program("command", "-e -r -p -F -o"),
    "retry": Program("command", "-t -d -u -w --times --delay --until --while"),
    "script": Program("write command", "-t -T -E -F", inline="-c --command", hides_failure=True),
    "hyperfine": Program(
        "inline...",
        "-w -r -m -M -n -S -u -D --warmup --runs --min-runs --max-runs --command-name --shell"
        " --style --time-unit --input --output",
        pairs="-L --parameter-list",
        writes="--export-json --export-csv --export-markdown",
        inline="-p -s -c --prepare --setup --cleanup --conclude",
        hides_failure=True,
    ),
}

_REPEATERS_AND_DETACHERS = {
    "xargs|gxargs": Program(
        "command",
        "-I -J -L -n -P -R -S -s -d -E --max-args --max-procs --max-chars --delimiter",
        attached="-i -l -e",
        reads="-a --arg-file",
        hides_failure=True,  # with no input, it may run nothing
        reader="listings.read_xargs",
    ),
    "parallel": Program(
        "command",
        "-j -P -n -N -L -I -d -S -C --jobs --max-args --delimiter --colsep --halt --timeout"
        " --delay --retries --joblog --results --sshlogin --tagstring --workdir",
        reads="-a --arg-file",
        inert="--dry-run --dryrun --version --help",
        hides_failure=True,
        reader="listings.read_parallel",
    ),
    "repeat": Program("_ command", hides_failure=True),  # zsh
    "setsid|coproc": Program("command", hides_failure=True),
    "watch": Program("line", "-n --interval", hides_failure=True),
    "entr": Program("line", hides_failure=True),
    "watchexec": Program(
        "line", "-e -w -i -f -d -s --exts --watch --ignore --filter --shell", hides_failure=True
    ),
    "nodemon": Program(values="-e -w -i --ext --watch", inline="-x --exec", hides_failure=True),
    "concurrently": Program(
        "inline...",
        "-n -c -p -s -m --names --prefix-colors --prefix --success",
        hides_failure=True,
        reader="tasks.node.read_concurrently",
    ),
    "at|batch": Program(
        values="-q -t", reads="-f", inert="-l -r -d -c", opens_shell=True, hides_failure=True
    ),
    "tmux": Program(values="-L -S -f -T", inline="-c", leading=True),
    "tmux new|new-session|neww|new-window|splitw|split-window|respawn-pane|run|run-shell": Program(
        "line", "-s -n -t -x -y -l -p -F", chdir="-c", env="-e", hides_failure=True
    ),
    "tmux send|send-keys": Program(
        values="-t -N", inert="-X", strict=True, hides_failure=True, reader="interpreters.read_tmux"
    ),
    "screen": Program(
        "command",
        "-S -c -e -h -p -s -t -T",
        inert="-r -R -x -ls -list -wipe",
        hides_failure=True,
        reader="interpreters.read_screen",
    ),
}

_VERSION_MANAGERS = {
    "mise|rtx": Program(
        values="-E -j --env --jobs", chdir="-C --cd", reader="tasks.mise.read_mise"
    ),
    "mise|rtx exec|x": Program(inline="-c --command", dashes=True),
    "asdf|pyenv|rbenv|nodenv|goenv|jenv|plenv exec, corepack": Program("command"),
    "nvm exec": Program("_ command", no_first="--lts"),
    "fnm exec": Program("command", "--using"),
    "volta run": Program("command", "--node --npm --pnpm --yarn", env="--env"),
    "rustup run, direnv exec": Program("_ command"),
    "opam|stack|cabal exec": Program("command", "--switch"),
    "xcrun": Program("command", "-sdk -toolchain", inert="-f -find", long=True),
    "conda|mamba|micromamba run": Program("command", "-n -p --name --prefix", chdir="--cwd"),
    "nix-shell": Program(values="-A -I", pairs="--arg --argstr", inline="--run --command"),
    "nix develop|shell": Program(module="-c --command"),
    "devbox run": Program("line", "-c --config --env-file", env="-e --env"),
    "devenv shell": Program("command"),
    "flox activate": Program(values="-d -r --dir", dashes=True),
    "pkgx": Program("package"),
}

_ENVIRONMENTS_AND_SECRETS = {
    "dotenv": Program("command", "-e -f -c -p --file", env="-v"),
    "dotenv run": Program("command"),
    "dotenv get|set|unset|list": Program(),
    "dotenvx run": Program("command", "-f --env-file --convention", env="-e --env"),
    "cross-env": Program("command"),
    "cross-env-shell": Program("line"),
    "env-cmd": Program("command", "-f -e -r --file --environments --rc-file"),
    "envdir|envchain": Program("_ command"),
    "doppler": Program(values="-p -c -t --project --config --token"),
    "doppler|infisical run": Program("command", inline="--command", dashes=True),
    "infisical": Program(values="--env --path --projectId --token --domain"),
    "op": Program(values="--account --vault --fields --format"),
    "op run": Program("command", "--env-file"),
    "aws-vault exec": Program("_ command", "-d -t --duration --region --mfa-token", dashes=True),
    "chamber exec": Program(dashes=True),
    "sops exec-env|exec-file": Program("_ inline"),
    "railway": Program(values="-s -e -p --service --environment --project"),
    "railway run, foreman|honcho run": Program("command", "-e"),
}

PROGRAMS = (
    _USERS_AND_LIMITS
    | _TIMERS_AND_FILTERS
    | _REPEATERS_AND_DETACHERS
    | _VERSION_MANAGERS
    | _ENVIRONMENTS_AND_SECRETS
)
