"""One row of the table of programs. To teach curt another, add a row and a case in the tests."""

from msgspec import Struct


class Program(Struct, frozen=True):
    """How a program, or one of its subcommands, reads its words and what it does with them.

    `operands` gives each operand's role in turn, and one that ends in `...` takes as many as the
    others leave. The roles:

        _          nothing of interest
        read, write, overwrite, delete
        into       where the operands before it are copied: a file, or a folder to hold them
        inline     a line of shell
        code       code in the program's `language`
        script     a file of such code, and the words after it are its own. With none, stdin is
        command    from here on the words are another command, which this one runs
        package    the same, but its first word may have a version, as in `prisma@5`
        line       the same, but the words are joined and given to a shell

    `hosts` says where it names its destinations. A key lists options, after at most one choice of
    operands: `first`, `second`, `last`, `every` or `after-method`. A value is the form of address
    there, which is a function in `curt.actions.hosts`.
    """

    operands: str = ""

    # Options that take a value. Each field lists options, separated by spaces.
    values: str = ""  # a value of no further interest
    pairs: str = ""  # two values
    attached: str = ""  # a value only if it is in the same word, as in `-psecret`
    reads: str = ""  # a file that is read. `@-d` means only if it is marked, as in `-d @file`
    writes: str = ""  # a file that is overwritten
    first: str = ""  # what would have been the first operand
    into: str = ""  # the folder that would have been the last operand
    chdir: str = ""  # the folder to work in
    env: str = ""  # a `NAME=value` for what it runs
    module: str = ""  # a program to run, whose own arguments follow
    inline: str = ""  # a line of shell to run
    code: str = ""  # code in the program's `language`, in place of a script

    # Options that change what it does.
    no_first: str = ""  # there is no first operand
    in_place: str = ""  # it writes the files that it reads
    keeps: str = ""  # the files that it writes keep their old text
    quiet: str = ""  # it no longer `prints`
    inert: str = ""  # it only looks: no file is changed and nothing is run
    offline: str = ""  # it reaches none of its `hosts`
    flags: str = ""  # other long options, to tell what an abbreviation stands for

    # How it reads its words. Subcommands inherit the first two, and the options above.
    long: bool = False  # `-name` is one option, not four
    abbreviates: bool = False  # the start of a long option will do
    leading: bool = False  # its options stand before the subcommand, which does not inherit them
    strict: bool = False  # its options end at the first operand
    dashes: bool = False  # the words after `--` are a command
    takes_options: bool = False  # options before `--` are its own, even among a command's words
    tools: str = ""  # programs that it runs when one is named in place of a subcommand

    # What it does.
    prints: bool = False  # the text of its files, or else of stdin, is in its output
    filters: bool = False  # it prints lines of stdin unchanged, so a list of paths stays one
    opens_shell: bool = False  # given nothing to run, it runs stdin as a shell script
    hides_failure: bool = False  # it can succeed although the command it runs did not
    hosts: dict[str, str] = {}
    language: str = ""
    reader: str = ""  # the `module.function` in `readers`, or in `tasks.`, that works out the rest
