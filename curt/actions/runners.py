"""What each test runner prints at its end. The patterns match whole lines, without their indent."""

from typing import NamedTuple


class Runner(NamedTuple):
    command: str  # the program and its first operands
    passed: str  # a summary in which some tests ran, and none failed
    failed: str
    then: str = ""  # the lines that may follow a summary
    # For a runner that can report a failure ahead of its summary: what comes earlier still.
    # Output that has lost its start must reach back that far.
    lead: str = ""
    is_set_apart: bool = False  # a blank line stands between such a report and the summary
    repeats: bool = False  # it prints a summary for each package


_SOME = r"[1-9]\d*"
_THE_START = r"(?!)"  # as a `lead`: nothing short of the whole output will do

RUNNERS = (
    Runner(
        r"pytest|py\.test",
        rf"(=+ )?{_SOME} passed(, \d+ (skipped|deselected|xfailed|xpassed|warnings?|rerun"
        r"|subtests passed))* in [\d.]+s( \([\d:]+\))?( =+)?",
        r"(=+ )?(\d+ \w+, )*\d+ (failed|errors?)(, \d+ [\w ]+)* in [\d.]+s.*",
        lead=r".*\[100%\]|[.sx]+|-- Docs: .*|TOTAL .*|Required test coverage of \S+ reached.*",
    ),
    Runner(
        r"unittest|nose2|manage\.py test",
        rf"Ran {_SOME} tests? in \S+\n\nOK( \(.*\))?",
        r"FAILED \((failures|errors|unexpected).*\)",
        then=r"(Destroying|Preserving) test database .*|Found \d+ test.*|System check .*",
    ),
    Runner(
        r"jest|react-scripts test",
        rf"Test Suites: +(\d+ skipped, )?{_SOME} passed, .*\n"
        rf"Tests: +(\d+ (skipped|todo), )*{_SOME} passed, \d+ total",
        r"(Tests|Test Suites): +\d+ failed, .*",
        then=r"Snapshots: +[^f]*|Time: .*|Ran all test suites.*",
        lead=r"(PASS|✓) .*|.*\n\nTest Suites: .*|-+\|.*",
    ),
    Runner(
        r"vitest",
        rf"Test Files +{_SOME} passed.*\nTests +{_SOME} passed.*",
        r"(Test Files|Tests) +\d+ failed.*|Errors +\d+ errors?",
        then=r"Start at .*|Duration .*|Type Errors +no errors",
    ),
    Runner(r"mocha", rf"{_SOME} passing \(\w+\)", r"\d+ failing", then=r"\d+ pending"),
    Runner(
        r"(node|tsx) .*--test",
        rf"[#ℹ] pass {_SOME}\n[#ℹ] fail 0\n[#ℹ] cancelled 0",
        rf"[#ℹ] (fail|cancelled) {_SOME}|✖ failing tests:",
        then=r"[#ℹ] (skipped|todo|duration_ms) .*|[#ℹ] ((start|end) of coverage report|-+)",
    ),
    Runner(
        r"bun test",
        rf"{_SOME} pass\n(\d+ (skip|todo|filtered out)\n)*0 fail",
        rf"{_SOME} (fail|errors?)",
        then=r"\d+ (expect\(\) calls|snapshots?.*)|Ran \d+ tests? across .*",
        lead=r"bun test v.*|(\(pass\)|✓) .*",
        is_set_apart=True,
    ),
    Runner(
        r"deno test",
        rf"ok \| {_SOME} passed( \(\d+ steps?\))? \| 0 failed.*",
        r"FAILED \| \d+ passed.*",
    ),
    Runner(
        r"playwright test",
        rf"{_SOME} passed \([\d.]+(ms|s|m|h)\)",
        r"\d+ (failed|interrupted|did not run)|\d+ errors? w\w+ not a part of any test.*",
        then=r"To open last HTML report run:|\w+( exec)? playwright show-report.*",
        lead=r"Running \d+ tests? using .*|✓ .*",
    ),
    # After the packages' own lines, go prints a last FAIL and cargo a last error.
    Runner(
        r"go test",
        r"ok\s+\S+\s+([\d.]+s|\(cached\))(\s+coverage: [^[\n]*)?",
        r"FAIL(\s+\S+\s+([\d.]+s|\[\w+ failed\]))?",
        then=r"ok\s.*|\?\s+\S+\s+\[no test files\]|\S+\s+coverage: .*|PASS|testing: warning: .*",
        repeats=True,
    ),
    Runner(
        r"cargo (\+\S+ )?(test|t)",
        rf"test result: ok\. {_SOME} passed; 0 failed;.*",
        r"test result: FAILED\..*|error: ((doc)?test failed|\d+ targets? failed).*",
        then=r"test result: ok\..*|running 0 tests|(Running|Doc-tests|Compiling|Finished) .*"
        r"|all doctests ran in .*",
        repeats=True,
    ),
    Runner(
        r"cargo nextest",
        rf"Summary \[.*\] \d+ tests? run: {_SOME} passed( \(.*\))?, \d+ skipped",
        r"error: test run failed",
    ),
    Runner(
        r"rspec",
        rf"{_SOME} examples?, 0 failures(, \d+ pending)?",
        rf"\d+ examples?, ({_SOME} failures?.*|.* occurred outside of examples)",
        then=r"Randomized with seed \d+",
    ),
    Runner(
        r"rails test|ruby .*test",
        rf"{_SOME} runs, \d+ assertions, 0 failures, 0 errors, \d+ skips",
        rf"\d+ runs, \d+ assertions, ({_SOME} failures|0 failures, {_SOME} errors).*",
        then=r"You have skipped tests\..*",
    ),
    Runner(
        r"phpunit",
        rf"OK \({_SOME} tests?, \d+ assertions?\)",
        r"(FAILURES|ERRORS)!|Tests: \d+, Assertions: \d+, (Errors|Failures): .*",
    ),
    Runner(
        r"mvnw?",
        r"\[INFO\] BUILD SUCCESS",
        r"\[INFO\] BUILD FAILURE|\[ERROR\] (Tests run: .*|-> \[Help 1\]|\[Help 1\] .*)",
        then=r"\[INFO\] (-+|Total time: .*|Finished at: .*)",
    ),
    Runner(
        r"gradlew?",
        r"BUILD SUCCESSFUL in .*",
        r"BUILD FAILED in .*",
        then=r"\d+ actionable tasks?: .*|Configuration cache entry \w+\.",
    ),
    Runner(
        r"dotnet test",
        rf"Passed! +- Failed: +0, Passed: +{_SOME},.*|Test summary: total: {_SOME}, failed: 0,.*",
        rf"Failed! +- Failed: .*|Test summary: total: \d+, failed: {_SOME},.*",
        then=r"Build succeeded.*",
        lead=_THE_START,
        repeats=True,
    ),
    Runner(
        r"swift test",
        rf"Executed {_SOME} tests?, with (\d+ tests? skipped and )?0 failures .*"
        rf"|\S+ +Test run with {_SOME} tests? (in \d+ suites? )?passed .*",
        rf"Executed \d+ tests?, with .*\b{_SOME} failures? .*|\S+ +Test run with .* failed .*",
        then=r"\S+ +(Test run started|Testing Library|Target Platform|Test run with 0 tests).*",
        lead=_THE_START,
        repeats=True,
    ),
    Runner(
        r"ctest",
        rf"100% tests passed(, 0 tests failed)? out of {_SOME}",
        rf"\d+% tests passed, {_SOME} tests failed .*|The following tests FAILED:",
        then=r"Total Test time .*|\w+ Time Summary:|\S+ += +[\d.]+ sec.*",
    ),
    Runner(
        r"mix test",
        rf"(\d+ \w+, )*{_SOME} (doc)?tests?, 0 failures(, \d+ (excluded|skipped))*",
        rf"(\d+ \w+, )+{_SOME} (failures?|invalid)(, \d+ (excluded|skipped))*",
        then=r"Randomized with seed \d+",
        lead=_THE_START,
        repeats=True,
    ),
    Runner(r"tox", r"congratulations :\).*", r"evaluation failed :\(.*"),
)

# What may follow any summary: a report of coverage, and the notes of what started the runner.
AFTERWORDS = (
    r".*\|.*\|.*|[-=]+( Coverage summary =+)?|(Statements|Branches|Functions|Lines) +: .*"
    r"|% Coverage report from .*|Coverage report generated .*|(Line|Branch) Coverage: .*"
    r"|(\[\S+\] )?(\$ |Finished in |Done in ).*|make(\[\d+\])?: Leaving directory .*|npm notice.*"
)

# With any of these at the start of a line, no summary proves a pass.
TROUBLE = (
    r"(--- )?FAIL|ERROR:? .*[Cc]overage|(Jest|[#ℹ] Error): .*(threshold|[Cc]overage)"
    r"|Coverage (test )?fail|SimpleCov failed|=+ (FAILURES|ERRORS) =|!!!+ |Timed out waiting"
    r"|npm (error|ERR!)|ELIFECYCLE|ERR_PNPM|error(: | Command failed|\[E\d)"
    r"|g?make(\[\d+\])?: \*\*\*"
    r"|(\[\S+\]|mise) ERROR|task: Failed|rake aborted|Segmentation fault|Killed|Terminated|Aborted"
    r"|\[INFO\] (No tests to run|Tests are skipped)|> Task :test NO-SOURCE"
    r"|All files +\|.*\n.*\|.*\n(.*\|.*\n)*-+\|.*\n\n\d+ pass$"  # bun misses a threshold in silence
)

# A `grep -v` must not drop lines like these.
FAILURE_LINES = """
FAIL Required test coverage of 90% not reached. Total coverage: 50.00%
=== 1 failed, 2 passed, 1 skipped, 1 deselected, 1 warning, 2 warnings, 1 error in 0.12s ===
Jest: "global" coverage threshold for statements (90%) not met: 50%
ERROR: Coverage for lines (50%) does not meet global threshold (90%)
error: test failed, to rerun pass `--lib`
test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s
npm error Lifecycle script `test` failed with error
make: *** [Makefile:2: test] Error 1
1 failing
1 interrupted, 1 did not run
"""
