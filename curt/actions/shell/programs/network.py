"""Programs that reach another machine, to move files or to run commands there."""

from curt.actions.shell.programs.program import Program

PROGRAMS = {
    "curl": Program(
        values="-X -H -u -U -A -e -E -b -C -m -w -x -r -y -Y -z --request --header --user"
        " --user-agent --referer --cookie --max-time --retry --retry-delay --retry-max-time --url"
        " --data-raw --form-string --write-out --connect-timeout --proxy --proto --range --resolve"
        " --cacert --cert --key --unix-socket --output-dir --max-redirs --limit-rate --noproxy"
        " --oauth2-bearer --continue-at",
        reads="-T -K --upload-file --config @-d @-F @--data @--data-ascii @--data-binary @--json"
        " @--form @--data-urlencode",
        writes="-o -c -D --output --cookie-jar --dump-header",
        keeps="-C --continue-at --no-clobber",
        reader="transfers.read_curl",
    ),
    "wget": Program(
        values="-P -U -t -T -w -e -l -A -R --directory-prefix --user-agent --tries --timeout"
        " --header --method --post-data --body-data --user --password --wait --reject",
        attached="-n",
        reads="-i --input-file --post-file --body-file",
        writes="-O -o --output-document --output-file",
        keeps="-c --continue",
        flags="--spider",
        abbreviates=True,
        reader="transfers.read_wget",
    ),
    "http|https|xh|xhs": Program(
        values="-a -A -p --auth --auth-type --print --session --timeout --verify",
        writes="-o --output",
        reader="transfers.read_httpie",
    ),
    "ssh|autossh": Program(
        "_ line",
        "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w",
        inert="-G -N -O -Q -V -W",
        opens_shell=True,
        reader="elsewhere.read_ssh",
    ),
    "scp": Program(values="-c -D -F -i -J -l -o -P -S -X", reader="transfers.read_copy"),
    "sftp": Program(values="-B -b -c -D -F -i -J -l -o -P -R -S"),
    "rsync": Program(
        values="-e -f -B -M -T --rsh --rsync-path --filter --exclude --include --exclude-from"
        " --include-from --files-from --port --chmod --chown --bwlimit --timeout --link-dest"
        " --backup-dir --suffix --log-file --max-size --min-size --max-delete --password-file",
        inert="-n --dry-run --list-only",
        reader="transfers.read_rsync",
    ),
    "rclone": Program(values="--config --exclude --include --filter --transfers --backup-dir"),
    "rclone copy|copyto|move|moveto|sync": Program(
        inert="-n --dry-run", reader="transfers.read_rclone"
    ),
}
