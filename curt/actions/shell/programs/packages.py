"""Package managers, and tools that build, test and publish."""

from curt.actions.shell.programs.program import Program

# `pnpm NAME` runs a script of the project's or an installed program. These are surely programs.
NODE_TOOLS = (
    "biome cdk changeset cross-env cypress del-cli dotenv dotenvx drizzle-kit eslint firebase jest"
    " knex lerna mikro-orm mocha netlify next node np nx ovsx playwright prettier prisma release-it"
    " rimraf run-p run-s semantic-release sequelize sequelize-cli serverless shx sls sst supabase"
    " ts-node tsc tsx turbo typeorm vercel vite vitest vsce wrangler"
)
_MANAGER = "tasks.node.read_manager"
_UV_VALUES = (
    "-p -w --python --with --with-editable --with-requirements --from --extra --group --package"
    " --project --env-file --index --index-url --extra-index-url --default-index --only-group"
    " --no-group --cache-dir --config-file --color"
)
_FROM_AN_INDEX = {
    "every -e -f -i -r --editable --find-links --requirement --index --index-url --extra-index-url"
    " --default-index --proxy": "full_url"
}

_PYTHON = {
    "pip": Program(
        values="-r -c -e -i -t -f --requirement --constraint --editable --index-url"
        " --extra-index-url --find-links --target --prefix --proxy --python --cache-dir"
    ),
    "pip install|download|wheel, pipx install, uv tool install": Program(hosts=_FROM_AN_INDEX),
    "uv": Program(values=_UV_VALUES, chdir="--directory"),
    "uv pip|add": Program(values="-r -c -e --requirement", hosts=_FROM_AN_INDEX),
    "uv run": Program("command", module="-m --module", reader="interpreters.read_uv_run"),
    "uvx, uv tool run": Program("package", _UV_VALUES),
    "uv publish": Program(
        "read...",
        "-t -u --token --username --password --publish-url",
        hosts={"--publish-url": "full_url"},
    ),
    "pipx run": Program("package", "--spec --python"),
    "poetry": Program(values="-P --project", chdir="-C --directory"),
    "poetry publish": Program(values="-r -u -p --repository --username --password"),
    "poetry|pipenv|pdm|hatch|rye run": Program("command", reader="interpreters.read_entry_point"),
    "pixi run": Program("command", "-e --environment --manifest-path"),
    "conda|mamba|micromamba": Program(values="-n -p -c --name --prefix --channel"),
    "twine": Program(values="-r -u -p --repository --repository-url --username --password"),
    "twine upload": Program("read...", hosts={"--repository-url": "full_url"}),
    "pytest": Program(values="-k -m -p -n -c -o -W --tb --ignore --maxfail --basetemp"),
    "tox": Program(values="-e -m -f -c -x --conf --workdir --root --override --skip-env"),
    "nox": Program(values="-s -e -k -t -f -p --session --sessions --keywords --tags --noxfile"),
}

_NODE = {
    "npm": Program(
        values="-w --workspace --registry --tag --loglevel --access --otp --userconfig --cache",
        chdir="-C --prefix",
        reader=_MANAGER,
    ),
    "pnpm|yarn, pnpm|yarn run": Program(
        values="-F --filter --workspace --registry --tag --access --otp --reporter",
        chdir="-C --dir --cwd",
        tools=NODE_TOOLS,
        reader=_MANAGER,
    ),
    "npm|pnpm|yarn|bun install|i|add|ci|publish": Program(
        hosts={"every --registry": "full_url"}, reader=_MANAGER
    ),
    "yarn workspace": Program("_ command", reader="tasks.node.read_yarn_workspace"),
    "npx|bunx|pnpx": Program("package", "-p --package --registry", inline="-c --call"),
    "npm exec|x": Program(
        "package", "-p --package", inline="-c --call", inert="-h --help", takes_options=True
    ),
    "pnpm|yarn dlx, bun x": Program("package", "-p --package"),
    "pnpm|yarn exec": Program("command"),
    "npm-run-all|npm-run-all2|run-s|run-p": Program(
        values="--max-parallel --npm-path", reader="tasks.node.read_run_all"
    ),
    "deno task": Program(values="-f --filter", chdir="--cwd", reader="tasks.node.read_deno_task"),
    "del-cli|premove": Program("delete...", chdir="--cwd", inert="-d --dry-run"),
    "shx": Program("command"),
    "turbo|lerna, yarn workspaces": Program(
        values="-F --filter --scope --include --concurrency", reader="tasks.node.read_monorepo"
    ),
    "lerna exec": Program("line", "--scope --ignore --concurrency"),
    "vsce|ovsx": Program(values="-p -i -t --pat --packagePath --target"),
}

_OTHER_LANGUAGES = {
    "cargo": Program(
        values="-p -j -F -Z --package --manifest-path --features --target --config --color --bin"
        " --registry --token --index"
    ),
    "cargo install|add": Program(values="--git", hosts={"--git --index": "full_url"}),
    "go": Program(values="-run -o -tags -timeout -count -ldflags", chdir="-C", long=True),
    "gem": Program(values="-v -k -s --version --key --host --source --otp"),
    "gem install": Program(hosts={"-s --source": "full_url"}),
    "bundle|composer exec": Program("command"),
    "composer": Program(chdir="-d --working-dir", reader="tasks.node.read_composer"),
    "java": Program(values="-cp -classpath -jar", long=True),
    "mvn|mvnw|gradle|gradlew": Program(
        values="-f -p -pl -rf -s -gs -l -x -P -T --file --projects --resume-from --settings"
        " -exclude-task -project-dir -task -tests",
        long=True,
    ),
    "dotnet": Program(values="-c -s -k --configuration --source --api-key --project"),
    "dotnet nuget push": Program(hosts={"-s --source": "full_url"}),
    "make|gmake": Program(
        values="-f -I -o -W --file --makefile",
        chdir="-C --directory",
        flags="--dry-run",
        abbreviates=True,
        reader="tasks.make.read_make",
    ),
    "just": Program(
        values="-f -d -E -s --justfile --working-directory --dotenv-path --shell --color --show",
        pairs="--set",
        strict=True,
        reader="tasks.just.read_just",
    ),
    "goreleaser": Program(
        values="-f -p -k --config --parallelism --key --id --skip --timeout --release-notes"
        " --release-header --release-footer"
    ),
    # What follows their `run --` is the arguments of the project's own program.
    "bazel|bazelisk|buck|swift|zig|dart|flutter|nx|mix|sbt|dune": Program(),
}

_SYSTEM = {
    "apt|apt-get|aptitude": Program(values="-o -t -c --option --target-release"),
    "dnf|yum": Program(values="-c -x --config --exclude --enablerepo --disablerepo --setopt"),
    "apk": Program(values="-X -t -p --repository --virtual --root"),
    "brew": Program(),
    "brew install|tap, dnf|yum install": Program(hosts={"every": "full_url"}),
}

PROGRAMS = _PYTHON | _NODE | _OTHER_LANGUAGES | _SYSTEM
