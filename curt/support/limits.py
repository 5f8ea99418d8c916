"""How large an input may be. Each is far above real use; docs/reliability.md lists them."""

from curt.errors import LimitError

MIB = 1 << 20

PAYLOAD_BYTES = 32 * MIB  # one hook payload
NESTING = 128  # levels of JSON
FILE_BYTES = 1024 * MIB  # a transcript, or a log once it is unpacked
UNPACKED_BYTES = 256 * MIB  # a compressed transcript, a conversation file, a zip or a log's frame
ZIP_ENTRIES = 20_000
POLICY_BYTES = 4 * MIB
INCLUDE_DEPTH = 20
COMMAND_CHARACTERS = MIB  # one shell call
ACTIONS = 2_000  # the commands and files of one shell call
SHELL_NESTING = 40  # levels of subshells, substitutions, functions, wrappers and the like
SHELL_STEPS = 50_000  # the commands followed in one shell call, with each round and each call
REGEX_SECONDS = 2  # of processor time, for all the searches in one call
REGEX_SECONDS_A_CHARACTER = 5e-6  # what `curt grep` gets on top, for each that it searches
REGEX_REPEATS = 100_000  # that a pattern of `curt grep` demands, with nested ones multiplied
HOOK_SECONDS = 10  # for a user's hook to answer one call in replay
HOOK_OUTPUT_BYTES = PAYLOAD_BYTES  # it may hand a whole input back


def too_large(what: str, limit: int) -> LimitError:
    return LimitError(f"{what} is larger than the limit of {limit // MIB:,} MiB")


def too_nested() -> LimitError:
    return LimitError(f"its command is nested deeper than the limit of {SHELL_NESTING} levels")


def is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(NESTING + 1):
        nested = [each for each in level if isinstance(each, list | dict)]
        if not nested:
            return False
        level = [
            item for each in nested for item in (each.values() if isinstance(each, dict) else each)
        ]
    return True
