"""The names of build output, dependencies, caches and logs: files that a tool makes again."""

import re
from typing import Literal

# Folders that hold nothing else, wherever they are.
_FOLDER_NAMES = """
    node_modules bower_components jspm_packages .pnpm-store .npm .next .nuxt .output .turbo .vite
    .parcel-cache .svelte-kit .angular .astro .docusaurus .expo .nx .nyc_output .swc .rollup.cache
    storybook-static playwright-report test-results .sass-cache
    __pycache__ __pypackages__ .venv .tox .nox .eggs .pytest_cache .mypy_cache .ruff_cache .pytype
    .hypothesis .ipynb_checkpoints htmlcov site-packages .gradle .kotlin .cxx .dart_tool .build
    DerivedData Pods .stack-work dist-newstyle elm-stuff _build .elixir_ls zig-out zig-cache
    .zig-cache CMakeFiles autom4te.cache .deps .libs .terraform .terragrunt-cache .serverless
    .aws-sam cdk.out .jekyll-cache _site .cache .direnv .phpunit.cache TestResults dist
"""
_FOLDERS = frozenset(_FOLDER_NAMES.split())
_FOLDER_PATTERN = re.compile(
    r".+\.(egg-info|dist-info|dSYM)|cmake-build-.+|bazel-(bin|out|testlogs)"
)
# Ordinary words, which mean output unless git tracks something in the folder.
_UNLESS_TRACKED = frozenset({"build", "target", "coverage", "venv", "logs"})
# And those that mean it only if git ignores the folder.
_IF_IGNORED = re.compile(
    r"out|bin|obj|libs?|esm?|cjs|umd|types|site|public|www|gen|_*generated_*|vendor|deps|env|log"
    r"|\.?te?mp|.*cache.*|(test-)?reports?|[Dd]ebug|[Rr]elease|x64|pkg|\.bundle|\.yarn|\.vercel"
    r"|staticfiles|(\.?venv|build|dist|coverage)[-_.\d].*|.*[-_](build|dist)"
)
_FILES = re.compile(
    r"""(?x)
    .*\.(py[cod]|o|lo|class|hi|beam|gc(da|no|h)|prof(raw)?|tsbuildinfo|(js|css|ts)\.map
        |min\.(js|css)|log(\.\d+)?(\.gz)?|tmp|temp|sw[op]|orig|rej|pid|sock|lock|lockb|cache
        |aux|toc|fls|fdb_latexmk|synctex\.gz|bbl|blg|whl)
    |.*~|\.DS_Store|Thumbs\.db|nohup\.out|a\.out|\.(eslint|stylelint)cache|\.coverage(\..+)?
    |(cover|coverage|junit|lcov)\.(out|xml|info|json|html|txt)|CMakeCache\.txt|compile_commands\.json
    |package-lock\.json|pnpm-lock\.yaml|go\.sum|\.terraform\.lock\.hcl|next-env\.d\.ts
    """
)
_FILES_IF_IGNORED = re.compile(
    r".*\.(a|d|obj|so(\.\d+)*|dylib|dll|lib|exe|pdb|wasm|node|out|test|mo|d\.ts|pb\.go|tfplan)"
    r"|.*(_pb2(_grpc)?\.py|[._](generated|gen|g)\.\w+)|_version\.py"
    r"|(.*[._-])?(test|e2e)([._-].*)?\.(db|sqlite3?)(-(wal|shm|journal))?"
)
# What a project keeps out of git because it is private or large, and not because it is made again.
_KEPT_OUT = re.compile(
    r"(?i)(^|/)(\.env[^/]*|data(sets?)?|uploads?|backups?|media|storage|secrets?|notes?|drafts?"
    r"|models|checkpoints|results|\.git)(/|$)|[./]local\.|\.local$"
    r"|\.(db|sqlite3?|sql|dump|csv|xlsx?|docx?|ipynb|psd|pem|key|p12|jks|keystore|tfstate|tfvars)$"
)
# What people and their scripts leave among build output, and no build makes again.
_WORK = re.compile(
    r"(?i)[^.]+|.*\.(md|txt|pdf|pptx?|od[tsp]|tsv|jsonl?|parquet|np[yz]|pkl|pth?|h5|rds|png|jpe?g"
    r"|svg|py|sh|patch|diff|orig|log)"
)

Clue = Literal["name", "untracked", "ignored"]  # what is known of a file, beside its name


def is_rebuildable(name: str, clue: Clue = "name") -> bool:
    """Whether a file or folder of this name is made by a tool, with all that it holds."""
    if name in _FOLDERS or _FOLDER_PATTERN.fullmatch(name) or _FILES.fullmatch(name):
        return True
    if clue != "name" and name in _UNLESS_TRACKED:
        return True
    return clue == "ignored" and bool(
        _IF_IGNORED.fullmatch(name) or _FILES_IF_IGNORED.fullmatch(name)
    )


def is_kept_out(path: str) -> bool:
    """Whether an ignored file looks like data or settings. The path starts at the checkout."""
    return bool(_KEPT_OUT.search(path))


def may_be_work(name: str) -> bool:
    """Whether a file that was taken for output could be data, a document or someone's program."""
    return bool(_WORK.fullmatch(name)) or is_kept_out(name)


def is_surely_rebuildable(folder: str) -> bool:
    """Whether no one keeps anything of their own in a folder of this name."""
    return folder != "dist" and is_rebuildable(folder)
