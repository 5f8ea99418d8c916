"""Limits on the size of inputs. Each is far above real use.

docs/reference/promises.md lists them.
"""

from curt.errors import LimitError

MIB = 1 << 20

PAYLOAD_BYTES = 32 * MIB  # one hook payload
NESTING = 128  # levels of JSON
FILE_BYTES = 1024 * MIB  # a transcript, or a log once it is unpacked
UNPACKED_BYTES = 256 * MIB  # a compressed transcript, a conversation file, a zip or a log's frame
ZIP_ENTRIES = 20_000
MANIFEST_BYTES = 64 * MIB  # each file of a bundle that is not a log
BUNDLE_GROWTH = 10  # times its own size, to which a bundle may unpack past `UNPACKED_BYTES`
POLICY_BYTES = 4 * MIB
INCLUDE_DEPTH = 20
COMMAND_CHARACTERS = 4 * MIB  # one shell call
ACTIONS = 25_000  # the commands and files of one shell call
SHELL_NESTING = 40  # levels of subshells, substitutions, functions, wrappers and the like
SHELL_STEPS = 250_000  # the commands followed in one shell call, with each round and each call
INSIDE_STEPS = 6_000  # the same for its scripts and tasks. Past this they are passed over
SHELL_WORDS = 250_000  # the words and expansions of one script. A command counts as five more
SHELL_REREADING = 4 * MIB  # characters read twice, to find the end of `((` or get past an error
SHELL_SOURCES = 5_000_000  # pairs of an action and an earlier one whose output reaches it
OBSERVED_FILE_BYTES = MIB // 4  # a script or another file that the hook reads for a call
OBSERVED_BYTES = 2 * MIB  # all the files that it reads for one call
OBSERVATIONS = 1_000  # the questions that it answers about one call
WALKED_FILES = 20_000  # that it looks at to see what one call would destroy
NOTED_FILES = 1_000  # whose state it stores with one event
COMPARED_FILE_BYTES = 4 * MIB  # of a file that it compares with another, or with what git holds
OBSERVING_SECONDS = 2  # for all those answers
REDACTING_COPY_SECONDS = 3  # of processor time, to redact the copy of one file
ARCHIVE_COPY_BYTES = 64 * MIB  # that are unpacked to check that an archive holds no secret
KEEPING_SECONDS = 3  # for the copies before a call, and again for those after it
KEPT_FILES = 5_000  # that are copied before one call, or listed as changed by it
OUTPUT_ENTRIES = 1_000  # of build output, searched for data before a call deletes it
KEPT_CHECKOUTS = 8  # whose status is taken for that, nested ones and submodules among them
OTLP_SPANS = 512  # in one request
OTLP_BYTES = MIB  # of the spans in one request. A larger span goes alone
OTLP_CHARACTERS = 64 * 1024  # of one text in a span
REGEX_SECONDS = 2  # of processor time, for all the searches in one call
# Each search of a policy has a free allowance that does not count towards `REGEX_SECONDS`,
# so that a call is never denied for its size alone.
FREE_SECONDS_A_SEARCH = 1e-4
FREE_SECONDS_A_CHARACTER = 1e-6
HOOK_SECONDS = 10  # for a user's hook to answer one call in replay
HOOK_OUTPUT_BYTES = PAYLOAD_BYTES  # a hook may return a whole rewritten input
REGEX_SECONDS_A_CHARACTER = 5e-6  # extra time that `curt grep` gets for each character searched
REGEX_REPEATS = 100_000  # repeats that a `curt grep` pattern requires, nested ones multiplied


def too_large(what: str, limit: int) -> LimitError:
    return LimitError(f"{what} is larger than the limit of {limit // MIB:,} MiB")


def too_nested() -> LimitError:
    return LimitError(f"its command is nested deeper than the limit of {SHELL_NESTING} levels")


def is_too_deep(value: object) -> bool:
    """Whether a JSON value has more than `NESTING` levels of lists and objects."""
    level = [value]
    for _ in range(NESTING + 1):
        containers = [item for item in level if isinstance(item, list | dict)]
        if not containers:
            return False
        level = []
        for container in containers:
            level += container.values() if isinstance(container, dict) else container
    return True
