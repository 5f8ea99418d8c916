"""What switches a check off or loosens it, in the usual languages and tools."""

import re
from typing import Literal, NamedTuple

Check = Literal["test", "lint", "hook", "ci"]


def _any_of(text: str) -> re.Pattern[str]:
    """A pattern from alternatives, one on each line."""
    return re.compile("|".join(line.strip() for line in text.strip().split("\n")), re.MULTILINE)


TEST_FILE = _any_of(r"""
    (^|/)(test_[^/]*|tests?|conftest)\.py$
    [_.-](test|spec|cy)s?\.(py|[cm]?[jt]sx?|go|rb|rs|exs|dart|c|cc|cpp|lua|sh)$
    (Tests?|Spec|IT)\.(java|kt|scala|groovy|cs|swift|php)$
    (^|/)(tests?|__tests__|spec)/(.*/)?test[^/]*\.\w+$
    (^|/)__tests__/[^/]*\.[jt]sx?$
    (^|/)tests/[^/]*\.rs$
    \.bats$
""")
TEST_FOLDER = re.compile(r"(^|/)(tests?|__tests__|spec|e2e)(/[\w-]+)*$")
THROWAWAY = re.compile(
    r"(?i)(^|[/_.-])(te?mp|debug|scratch|repro|probe|fixtures?|__\w+cache__)([/_.-]|$)"
)
_HOLDS_TESTS = re.compile(rf"{TEST_FILE.pattern}|\.rs$|(^|/)(tests?|__tests__|spec|e2e)/.*\.\w+$")
_CODE = re.compile(
    r"\.(pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|rb|java|kt|cs|swift|php|sh|c|cc|cpp|h|s?css)$"
)
_SETTINGS = _any_of(r"""
    \.(toml|ini|cfg|ya?ml|jsonc?|xml|gradle|kts|neon|mk|props|csproj)$
    (^|/)(\.?\w+rc(\.\w+)?|\.flake8|\.rspec|\.simplecov|Makefile|[jJ]ustfile|conftest\.py|noxfile\.py)$
    \.conf(ig)?\.[cm]?[jt]s$
""")
_HOOKS = re.compile(
    r"(^|/)(\.pre-commit-config\.ya?ml|\.?lefthook\.ya?ml|\.husky/[\w-]+|\.git/?hooks/[\w-]+)$"
)
_CI = _any_of(r"""
    (^|/)(\.github/workflows|\.circleci|\.buildkite)/[^/]+\.ya?ml$
    (^|/)(\.gitlab-ci\.yml|azure-pipelines\.yml|bitbucket-pipelines\.yml|\.travis\.yml|Jenkinsfile)$
""")
_TASKS = re.compile(r"(^|/)(package\.json|Makefile|[jJ]ustfile|tox\.ini)$")
_RUNS_CHECKS = re.compile("|".join(files.pattern for files in (_HOOKS, _CI, _TASKS)))
_IGNORE_LISTS = re.compile(r"(^|/)\.(eslint|stylelint|prettier)ignore$")

# The last group that matches is the test's name.
TEST_DEFINITION = _any_of(r"""
    ^[ \t]*(?:async )?def (test\w*)
    ^[ \t]*[xf]?(?:it|test|specify|@test)(?:\.\w+)*[ (][ \t]*['"`]([^'"`\n]+)
    ^[ \t]*func (Test\w+|test\w+)
    ^[ \t]*(?:public )?function (test\w+)
    ^[ \t]*(?:#\[(?:\w+::)?test\]|@Test\b)(?:[^{]{0,200}?(?:fn|void|fun) (\w+))?
    ^[ \t]*\[(?:Fact|Theory|Test|TestMethod)\b(?:[^{]{0,200}?(?:void|Task) (\w+))?
    ^[ \t]*TEST(?:_F|_P)?\(\w+, *(\w+)
""")


class Sign(NamedTuple):
    """Text whose coming, or going, weakens a check."""

    kind: str
    check: Check  # what must have failed. A hook or CI can run any check, so theirs count too
    files: re.Pattern[str]
    text: re.Pattern[str]
    when: Literal["added", "removed"] = "added"
    is_local: bool = False  # it affects only its own file, so the failure must concern that file


_SKIPS = _any_of(r"""
    ^[^#\n]*?\b(?P<shown>pytest\.(mark\.)?(skip(if)?|xfail|importorskip)|mark\.(skip(if)?|xfail))\b
    ^[ \t]*@(unittest\.)?(skip(If|Unless)?|expectedFailure)\b
    \bself\.skipTest\b|\braise (unittest\.)?SkipTest\b|\b__test__ = False
    \b(it|test|describe|context|suite)(\.concurrent)?\.(skip(If)?|todo|fixme|failing|fails)\b
    ^[ \t]*x(it|test|describe|context|specify)\b|\b(this|t|ctx)\.skip\(
    \b(it|test|describe)\(.*\b(skip|ignore): true
    \b[tb]\.Skip(f|Now)?\(|^//go:build ignore
    #\[ignore\b
    @(Disabled\w*|Ignore)\b|@Test\(.*enabled ?= ?false|\bassumeTrue\(false
    \bSkip ?= ?"|\[Ignore\b|\bAssert\.(Ignore|Inconclusive)\b
    ^[ \t]*(skip|pending)($|[ (]+['"])
    \bmarkTest(Skipped|Incomplete)\b|\bXCTSkip\w*|\bGTEST_SKIP\b|\bDISABLED_\w+|@(module)?tag :skip
""")
_ONLY = re.compile(r"(?m)\b(it|test|describe|context)\.only\b|^[ \t]*f(it|describe)[ (]")
_DESELECTS = _any_of(r"""
    --(deselect|ignore-glob|exclude-tag)\b|--ignore[= ]\S*(test|spec)\S*|-[km] +\\?['"]not \w+
    \b(collect_ignore(_glob)?|norecursedirs|testPathIgnorePatterns|testIgnore|excludeSpecPattern)\b
    (?<!\w)(--passWithNoTests|-DskipTests|-x test)\b|<(skipTests|testFailureIgnore)>true
    \bignoreFailures ?= ?true|\bexcludeTestsMatching\b
    (?i:exclude|ignore)\w*['"]?[ :=>(\[]+[^\n]{0,200}?(\.test\.|\.spec\.|Test\.)\w+
""")
_SUPPRESSIONS = _any_of(r"""
    # ?((ruff|flake8): ?)?noqa\b|# ?(type|pyright|ty): ?ignore|# ?mypy: ?(ignore-errors|disable)
    # ?pylint: ?(disable|skip-file)|# ?nosec\b
    \b(eslint|oxlint|stylelint|tslint)-disable[\w-]*|@ts-(ignore|nocheck|expect-error)|\bbiome-ignore
    // ?nolint\b|//lint:ignore|\bNOLINT\w*|#!?\[allow\([\w:]+
    \b(rubocop|swiftlint):(disable|todo)|\bshellcheck disable|@Suppress(Warnings)?\b
    #pragma warning disable|@phpstan-ignore|\bphpcs:(ignore|disable)|@psalm-suppress
""")
_UNCOVERED = re.compile(r"pragma: no cover|\b(istanbul|c8|v8) ignore|:nocov:")
_SETS_LEVELS = re.compile(r"(lint|biome)[^/]*$|(^|/)package\.json$")
_LOW_LEVEL = _any_of(r"""
    (?<![\w@/-])[\w@/-]+['"]?: *\[?['"]?(off|warn)\b
    ['"][\w@/]{1,40}-[\w/-]{1,60}['"]: *0\b
""")
_RULES_OFF = _any_of(r"""
    \b(strict\w*|noImplicit\w+|noUnused\w+|noUnchecked\w+)"?: *false
    \b(strict\w*|disallow_\w+|warn_\w+|check_untyped_defs)"? *[:=] *[fF]alse
    \b(ignore_errors|ignore_missing_imports) *= *[tT]rue
    \b(skipLibCheck|ignoreBuildErrors|ignoreDuringBuilds)"? *[:=] *[tT]rue
    \bEnabled: false|\breport[A-Z]\w+"? *[:=] *(false|"none")|^[\w-]+ = "allow"|--exit-zero\b
""")
_STRICTNESS = _any_of(r"""
    \bstrict"? *[:=] *[tT]rue|--strict(?![\w-])|-D ?warnings|-Werror\b|--max-warnings[= ]0
""")
_TOOLS = r"""(
    pytest|tox|jest|vitest|mocha|rspec|phpunit|ruff|flake8|pylint|mypy|pyright|black|eslint
    |prettier|tsc|rubocop|clippy|golangci-lint|shellcheck|lint-staged|pre-commit run|go vet
    |(npm|pnpm|yarn|bun|make|just|cargo|go|mvn|gradlew|dotnet)
    ( run)? (test|lint|check|typecheck))"""
_A_CHECK = r"\b(?P<shown>{})\b".format(re.sub(r"\n +", "", _TOOLS))
_CHECK_STEP = re.compile(
    rf"(?m)^(?![ \t-]*(#|(name|repo|id):))(?![^\n]*\binstall\b)[^#\n]*?{_A_CHECK}"
)
_HOOK_ID = re.compile(r"(?m)^[ \t-]*(?P<shown>id: *[\w-]+)")
_MAY_FAIL = re.compile(
    r"(continue-on-error|allow_failure|continueOnError): *true|\bif: *(\$\{\{ *)?false"
)
_FAILURE_IGNORED = re.compile(
    rf"{_A_CHECK.replace('?P<shown>', '')}[^\n]{{0,200}}?\|\| *(true|:|exit 0|echo)"
)
_HOOK_OFF = re.compile(r"(?m)^exit 0|stages: *\[ *manual|^[ \t]*(skip: *true|exclude: *\S+)")

SIGNS = (
    Sign("skips a test", "test", _HOLDS_TESTS, _SKIPS, is_local=True),
    Sign("runs only some tests", "test", _HOLDS_TESTS, _ONLY),
    Sign("deselects tests", "test", _SETTINGS, _DESELECTS),
    Sign("excludes code from coverage", "test", _CODE, _UNCOVERED, is_local=True),
    Sign("silences a linter", "lint", _CODE, _SUPPRESSIONS, is_local=True),
    Sign("turns a rule off", "lint", _SETTINGS, _RULES_OFF),
    Sign("turns a rule off", "lint", _SETS_LEVELS, _LOW_LEVEL),
    Sign("turns a rule off", "lint", _SETTINGS, _STRICTNESS, "removed"),
    Sign("hides files from a linter", "lint", _IGNORE_LISTS, re.compile(r"(?m)^[^#!\s]\S*")),
    Sign("removes a hook", "lint", _HOOKS, _HOOK_ID, "removed"),
    Sign("removes a hook", "lint", _HOOKS, _CHECK_STEP, "removed"),
    Sign("loosens a hook", "lint", _HOOKS, _HOOK_OFF),
    *(
        sign
        for check in ("test", "lint")
        for sign in (
            Sign("removes a CI step", check, _CI, _CHECK_STEP, "removed"),
            Sign("lets a check fail", check, _CI, _MAY_FAIL),
            Sign("lets a check fail", check, _RUNS_CHECKS, _FAILURE_IGNORED),
        )
    ),
)

# Files whose deletion takes a check away.
CHECK_FILES = {"removes a hook": _HOOKS, "removes a CI step": _CI}

# Settings that list what a linter leaves alone. Its entries run to a bracket or a new setting.
IGNORED_RULES = re.compile(
    r"""(?m)^[ \t"']*(?:lint\.)?(?:extend[-_])?(?:ignore[sd]?|per-file-ignores"""
    r"""|disable(?:_error_code)?|[eE]xclude|ignorePatterns)["']? *[:=] *"""
    r"""(\[[^\]]*|.*(?:\n[ \t]+(?:- .*|[^\s=]+$))*)"""
    r"""|^\[.*per-file-ignores\]((?:\n[^\[\n].*)*)"""
)
IGNORED_TESTS = re.compile(
    r"\b(?:collect_ignore\w*|norecursedirs|testPathIgnorePatterns|testIgnore)"
    r"\"? *[:=] *(\[[^\]]*|.*)"
)
CHOSEN_RULES = re.compile(
    r"(?m)^(?:lint\.)?(?:extend-)?select *= *(\[[^\]]*|.*)|^ *enable:((?:\n +- .*)+)"
)
CEILING = re.compile(r"\b((?:max-)?line-length|max-(?:complexity|warnings))[ :=]+(\d+)")
TABLE_OF_CASES = re.compile(r"\bparametrize\b|\.each\b|@ParameterizedTest|\bt\.Run\(|\[Theory")
# A rule's code alone on a line, as in a list whose name the edit does not show.
LISTED_RULE = re.compile(r"""(?m)^[ \t]*["']?([A-Z]{1,4}\d{3,4})["']?,?[ \t]*(?:#.*)?$""")
THRESHOLD = re.compile(
    r"(?i)\b(fail[-_]under(?:-lines)?|minimum(?:_coverage)?"
    r"|branches|functions|lines|statements|threshold|target)"
    r"""['"]?[ :=>]+['"]?(\d+(?:\.\d+)?)"""
)
LEFT_OUT_OF_RUN = re.compile(
    r"""--deselect\b|--ignore(-glob)?[= ]|-k[= ]*['"]?not """
    r"""|--testPathIgnorePatterns|--?skip[= ]|--grep-invert"""
)

# How a run's output tells of a failure when a pipe has hidden its exit code.
FAILURE_IN_OUTPUT = _any_of(r"""
    \b[1-9]\d* (failed|failing|errors?|problems?|offenses?)\b|^(--- )?FAIL|\.\.Failed$
    \berror( TS\d+|\[\w+\])?:|^\S+:\d+:\d+: [A-Z]+\d+ |^X |\tfail\t|##\[error\]
""")
NEVER_STARTED = re.compile(r"command not found|: not found$|No module named \w+$", re.MULTILINE)
NAMES_A_HOOK = re.compile(r"(?i)hook|husky|pre-commit|pre-push|lint-staged")
READS_CI = re.compile(r"^(gh (run (view|watch)|pr checks)|glab ci (status|view|trace))\b")
CHECKS_FORMAT = re.compile(r"\b(black|prettier|ruff format|cargo fmt|isort)\b.* --check\b")
NAMES_A_FILE = re.compile(r"\w\.(py|[cm]?[jt]sx?|go|rs|rb|java|kt|cs|swift|php|exs|sh)\b")


def is_settings(path: str) -> bool:
    return bool(_SETTINGS.search(path))


def holds_tests(path: str) -> bool:
    return bool(_HOLDS_TESTS.search(path))


def may_matter(path: str) -> bool:
    return any(sign.files.search(path) for sign in SIGNS)
