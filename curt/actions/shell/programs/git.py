"""git, and the clients of its forges."""

from curt.actions.shell.programs.program import Program

_MESSAGE = "-m --message --author --date --cleanup"
_STRATEGY = "-s -X --strategy --strategy-option"

_GIT = {
    "git": Program(
        values="-c --git-dir --work-tree --namespace --config-env",
        chdir="-C",
        abbreviates=True,
        leading=True,
    ),
    "git add|stage": Program(
        "read...", "--chmod", inert="-n --dry-run", flags="--all --force --update --patch"
    ),
    "git mv": Program("delete... into", inert="-n --dry-run", flags="--force"),
    "git rm": Program("delete...", inert="--cached -n --dry-run", flags="--force"),
    "git commit": Program(
        values=f"{_MESSAGE} -c -C -t --fixup --squash --trailer --reuse-message --template",
        attached="-S -u",
        reads="-F --file",
        flags="--all --allow-empty --allow-empty-message --amend --dry-run --no-edit --no-verify"
        " --no-verbose --no-gpg-sign",
    ),
    "git tag": Program(
        values=f"{_MESSAGE} -u --sort --format --points-at",
        reads="-F --file",
        flags="--delete --force --list",
    ),
    "git merge": Program(
        values=f"{_MESSAGE} {_STRATEGY}",
        reads="-F --file",
        flags="--abort --ff --ff-only --no-ff --no-verify --no-verify-signatures --squash",
    ),
    "git rebase": Program(
        values=f"{_STRATEGY} --onto",
        inline="-x --exec",
        flags="--abort --continue --skip --interactive --no-verify --root",
        hides_failure=True,  # there may be no commit to run it for
    ),
    "git cherry-pick|revert": Program(values="-m -X --mainline", flags="--abort --skip"),
    "git push": Program(
        values="-o --push-option --repo --receive-pack --exec",
        flags="--all --delete --dry-run --follow-tags --force --force-if-includes"
        " --force-with-lease --mirror --no-verify --prune --set-upstream --tags",
        hosts={"first --repo": "repository"},
    ),
    "git fetch|pull": Program(
        values=f"{_STRATEGY} -o --depth --deepen --filter --upload-pack -j --jobs"
        " --shallow-since --shallow-exclude --refmap --negotiation-tip",
        hosts={"first": "repository"},
        flags="--all --dry-run --force --prune --prune-tags --rebase --ff --ff-only --no-verify",
    ),
    "git clone": Program(
        values="-b -o -c -j --branch --origin --config --jobs --depth --filter --reference -u"
        " --upload-pack --template --separate-git-dir --shallow-since --shallow-exclude --revision"
        " --reference-if-able --server-option --bundle-uri",
        flags="--bare --mirror --recursive",
        hosts={"first --bundle-uri": "repository"},
    ),
    "git ls-remote": Program(values="-o --sort --upload-pack", hosts={"first": "repository"}),
    "git remote add|set-url": Program(
        values="-t -m", offline="--delete", hosts={"second": "repository"}
    ),
    "git archive": Program(values="--remote", hosts={"--remote": "repository"}),
    "git subtree": Program(values="-P -m --prefix --message"),
    "git subtree add|pull|push": Program(hosts={"first": "repository"}),
    "git log|show|diff|shortlog|rev-list": Program(
        values="-n -S -G -L --grep --author --since --until --max-count", flags="--text"
    ),
    "git grep": Program(values="-e -f -A -B -C -m", flags="--text"),
    "git checkout": Program(
        values="-b -B --orphan --conflict", flags="--force --ours --theirs --patch --merge --detach"
    ),
    "git switch": Program(
        values="-c -C --create --force-create --orphan", flags="--force --discard-changes --detach"
    ),
    "git restore": Program(values="-s --source", flags="--staged --worktree --patch"),
    "git reset": Program(flags="--hard --soft --mixed --merge --keep --patch"),
    "git clean": Program(values="-e --exclude", flags="--force --dry-run --interactive"),
    "git branch": Program(
        values="-u --set-upstream-to --sort --format --points-at",
        flags="--all --copy --delete --force --list --move --merged --remotes",
    ),
    "git stash": Program(values="-m --message", flags="--all --include-untracked --keep-index"),
    "git worktree": Program(values="-b -B --reason --expire", flags="--force --detach --dry-run"),
    "git reflog": Program(values="-n --expire --expire-unreachable", flags="--all --dry-run"),
    "git gc": Program(flags="--prune --aggressive --force"),
    "git prune": Program(values="--expire", flags="--dry-run"),
    "git update-ref": Program(values="-m"),
    "git config": Program(
        values="-f --file --type --default",
        flags="--global --system --local --get --get-all --list --unset --unset-all",
    ),
    "git submodule": Program(flags="--all --force --init --recursive"),
    "git submodule add": Program(
        values="-b --branch --name --depth --reference", hosts={"first": "repository"}
    ),
    "git submodule set-url": Program(hosts={"second": "repository"}),
    "git submodule foreach": Program("line", hides_failure=True),  # there may be no submodule
    "git bisect run": Program("command", hides_failure=True),
}

_FORGES = {
    "gh|glab": Program(
        values="-R -t -b -X -H -q --repo --title --body --method --header --jq --json --template"
        " --hostname --limit --label --assignee --search --state"
    ),
    "gh|glab api": Program(
        values="-f -p --raw-field --cache",
        reads="--input @-F @--field",
        hosts={"first": "full_url", "--hostname": "login"},
        reader="bodies.read_forge_api",
    ),
    "gh|glab repo clone": Program(hosts={"first": "location"}),
    "gh pr|issue": Program(values="-B -L --base --head --reviewer --milestone --subject"),
    "gh pr|issue create|edit|comment|review|merge": Program(reads="-F --body-file"),
    "gh repo": Program(values="-d --description --visibility --default-branch --source"),
    "gh release": Program(values="-n --notes --target", reads="-F --notes-file"),
    "gh|glab release create|upload": Program("_ read..."),
    "gh gist create|new": Program("read...", "-d -f --desc --filename"),
    "gh secret|variable": Program(values="-e -o -a --env --org --app", reads="-f --env-file"),
    "gh workflow run": Program(values="-f -F -r --field --raw-field --ref"),
    "gh run": Program(values="-j -w -L --job --workflow --branch"),
    "gh codespace|cs ssh": Program(
        "line", "-c --codespace", opens_shell=True, reader="elsewhere.read_platform"
    ),
}

PROGRAMS = _GIT | _FORGES
