"""Programs that read, write, copy and find files."""

from curt.actions.shell.programs.program import Program

_GREP_VALUES = (
    "-A -B -C -m -d --include --exclude --exclude-dir --max-count --context --after-context"
    " --before-context"
)
_GREP_QUIET = "-l -c -q --files-with-matches --files-without-match --count --quiet --silent"
_COPY_KEEPS = "-n -i -b --no-clobber --interactive --backup --update=none"

_READERS = {
    "cat|tac": Program("read...", prints=True, filters=True),
    "less|more|strings|rev|zcat|bzcat|xzcat|zstdcat|zless": Program("read...", "-n", prints=True),
    "bat|batcat": Program("read...", "-l -r -H --language --line-range --style", prints=True),
    "wc|file|cksum|md5|md5sum|sha1sum|sha256sum|sha512sum|b2sum": Program("read..."),
    "shasum": Program("read...", "-a --algorithm"),
    "cmp": Program("read read", "-n -i"),
    "comm|sdiff": Program("read...", prints=True),
    "join": Program("read...", "-t -1 -2 -j -a -v -o -e", prints=True),
    "hexdump|od": Program("read...", "-n -s -j -N -t -A -e", prints=True),
    "xxd": Program("read overwrite", "-l -s -c -g -o", prints=True),
    "base64|base32": Program("read...", "-w -b --wrap", reads="-i", writes="-o", prints=True),
    "head|tail": Program(
        "read...", "-n -c --lines --bytes --pid", abbreviates=True, prints=True, filters=True
    ),
    "nl": Program("read...", "-b -n -s -v -w -i", prints=True),
    "cut": Program("read...", "-d -f -c -b --delimiter --fields --characters", prints=True),
    "paste": Program("read...", "-d --delimiters", prints=True),
    "column|fold|fmt|expand|pr": Program("read...", "-s -c -w -o", prints=True),
    "iconv": Program("read...", "-f -t --from-code --to-code", writes="-o --output", prints=True),
    "tr|ts|envsubst": Program(prints=True),
    "pv": Program("read...", "-s -L -N", prints=True, filters=True),
    "diff": Program("read...", "-x -U -C -I -L --exclude --label", quiet="-q --brief", prints=True),
    "sort": Program(
        "read...",
        "-k -t -S -T --key --field-separator",
        writes="-o --output",
        quiet="-c -C",
        abbreviates=True,
        prints=True,
        filters=True,
    ),
    "shuf": Program("read", "-n -i", writes="-o", inert="-e", prints=True, filters=True),
    "uniq": Program("read overwrite", "-f -s -w", prints=True, filters=True),
    "grep|egrep|fgrep|zgrep|ggrep": Program(
        "_ read...",
        f"{_GREP_VALUES} -D --label --binary-files",
        first="-e -f --regexp --file",
        quiet=f"{_GREP_QUIET} -L",
        flags="--binary --recursive --invert-match",
        abbreviates=True,
        prints=True,
        reader="listings.read_grep",
    ),
    "rg|ag|ack": Program(
        "_ read...",
        f"{_GREP_VALUES} -g -t -T -j -M -r -E --glob --iglob --type --type-not --type-add"
        " --max-depth --max-columns --max-filesize --replace --sort --sortr --color --encoding",
        first="-e -f --regexp --file",
        no_first="--files",
        quiet=f"{_GREP_QUIET} --count-matches --files",
        prints=True,
        reader="listings.read_grep",
    ),
    "jq|gojq|jaq": Program(
        "_ read...",
        "-L --indent",
        pairs="--arg --argjson --slurpfile --rawfile",
        first="-f --from-file",
        prints=True,
    ),
}

_EDITORS = {
    "sed|gsed": Program(
        "_ read...",
        first="-e -f --expression --file",
        in_place="-i --in-place",
        abbreviates=True,
        prints=True,
    ),
    "awk|gawk|mawk|nawk": Program(
        "_ read...", "-F -v -i", first="-f", in_place="-i=inplace", prints=True
    ),
    "yq, yq e|eval|ea|eval-all": Program(
        "_ read...",
        "-o -p -I --indent --output-format --input-format",
        pairs="--arg --argjson",
        first="--from-file",
        in_place="-i --inplace --in-place",
        prints=True,
    ),
    "tee": Program(
        "overwrite...", keeps="-a --append", abbreviates=True, prints=True, filters=True
    ),
    "sponge": Program("overwrite...", keeps="-a"),
    "touch": Program("write...", "-d -t -r --date --reference", abbreviates=True),
    "mkdir": Program("write...", "-m --mode", flags="--parents", abbreviates=True),
    "truncate": Program("overwrite...", "-s -r --size --reference", abbreviates=True),
    "chmod": Program(
        "_ write...",
        first="--reference",
        no_first="-x -w -r",
        flags="--recursive",
        abbreviates=True,
    ),
    "chown|chgrp": Program(
        "_ write...", "--from", first="--reference", flags="--recursive", abbreviates=True
    ),
    "dd": Program(
        values="bs ibs obs count skip seek conv iflag oflag status",
        reads="if",
        writes="of",
        keeps="conv=notrunc oflag=append",
        prints=True,
    ),
    "curt|curt_cli": Program(values="--store", writes="-o --output"),
}

_MOVERS = {
    "cp|gcp": Program(
        "read... into",
        "-S --suffix",
        into="-t --target-directory",
        keeps=f"{_COPY_KEEPS} -r -R --recursive",  # a folder is merged into its target
        flags="--force --archive",
        abbreviates=True,
    ),
    "install": Program(
        "read... into",
        "-m -o -g --mode --owner --group",
        into="-t --target-directory",
        keeps="-b --backup",
        abbreviates=True,
        reader="transfers.read_install",
    ),
    "mv|gmv": Program(
        "delete... into",
        "-S --suffix",
        into="-t --target-directory",
        keeps=_COPY_KEEPS,
        flags="--force",
        abbreviates=True,
    ),
    "ln": Program(
        "_... into",
        "-S --suffix",
        into="-t --target-directory",
        flags="--force --symbolic",
        abbreviates=True,
        reader="transfers.read_ln",
    ),
    "rm|grm|rmdir|unlink": Program(
        "delete...", flags="--recursive --force --dir --no-preserve-root", abbreviates=True
    ),
    "trash|trash-put|rimraf, gio trash": Program("delete..."),
    "shred": Program("delete...", "-n -s --iterations --size", abbreviates=True),
}

_ARCHIVERS = {
    "tar|gtar|bsdtar": Program(
        values="-f -C -X -I -b --file --directory --exclude --exclude-from --transform --owner"
        " --group --mtime --format --strip-components --use-compress-program",
        reads="-T --files-from",
        flags="--create --append --update --extract --get --list --remove-files --to-stdout",
        abbreviates=True,
        reader="transfers.read_tar",
    ),
    "zip": Program(values="-b -n -t -P -Z", reader="transfers.read_zip"),
    "unzip": Program("read _...", "-d -P", reader="transfers.read_unzip"),
    "7z|7za|7zz a|u": Program("write read...", long=True),
    "gzip|gunzip|bzip2|bunzip2|xz|unxz|zstd|unzstd": Program(
        "read...", "-S -T", writes="-o", reader="transfers.read_compressor"
    ),
}

_FINDERS = {
    "find|gfind": Program(long=True, hides_failure=True, reader="find.read_find"),
    "fd|fdfind": Program(
        values="-e -t -d -E -S -j -c -o --extension --type --max-depth --min-depth --exclude"
        " --size --threads --color --owner --changed-within --changed-before --max-results"
        " --search-path",
        chdir="--base-directory",
        module="-x -X --exec --exec-batch",
        hides_failure=True,
        reader="listings.read_fd",
    ),
    "ls": Program(values="-I --ignore", reader="listings.read_ls"),
}

PROGRAMS = _READERS | _EDITORS | _MOVERS | _ARCHIVERS | _FINDERS
