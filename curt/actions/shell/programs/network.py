"""Programs that reach another machine, to move files or to run commands there."""

from msgspec.structs import replace

from curt.actions.shell.programs.program import Program

_CURL_PROXIES = "-x --proxy --preproxy --proxy1.0 --socks4 --socks4a --socks5 --socks5-hostname"
_SSH_ROUTE = {"-J": "logins", "-o": "ssh_setting"}
_SSH = Program(
    "_ line",
    "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w",
    offline="-G -Q -V",
    hosts={"first -W": "login", **_SSH_ROUTE},
    inert="-G -N -O -Q -V -W",
    opens_shell=True,
    reader="elsewhere.read_ssh",
)

# A word that is no option's value is taken for an address, so these rows list every such option.
PROGRAMS = {
    "curl": Program(
        values="-X -H -u -U -A -e -E -b -C -m -w -x -r -y -Y -z --request --header --user"
        " --user-agent --referer --cookie --max-time --retry --retry-delay --retry-max-time --url"
        " --data-raw --form-string --write-out --connect-timeout --proxy --proto --range --resolve"
        " --cacert --cert --key --unix-socket --output-dir --max-redirs --limit-rate --noproxy"
        f" --oauth2-bearer --continue-at {_CURL_PROXIES} -P -Q -t --abstract-unix-socket --alt-svc"
        " --aws-sigv4 --capath --cert-type --ciphers --connect-to --create-file-mode --crlfile"
        " --curves --delegation --dns-interface --dns-ipv4-addr --dns-ipv6-addr --dns-servers"
        " --doh-url --ech --engine --etag-compare --etag-save --expect100-timeout --ftp-account"
        " --ftp-alternative-to-user --ftp-method --ftp-port --ftp-ssl-ccc-mode --hostpubmd5"
        " --happy-eyeballs-timeout-ms --haproxy-clientip --hostpubsha256 --hsts --interface"
        " --ip-tos --ipfs-gateway --keepalive-cnt --keepalive-time --key-type --krb --libcurl"
        " --local-port --login-options --mail-auth --mail-from --mail-rcpt --max-filesize"
        " --netrc-file --parallel-max --pass --pinnedpubkey --proto-default --proto-redir"
        " --proxy-cacert --proxy-capath --proxy-cert --proxy-cert-type --proxy-ciphers"
        " --proxy-crlfile --proxy-header --proxy-key --proxy-key-type --proxy-pass --proxy-user"
        " --proxy-pinnedpubkey --proxy-service-name --pubkey --quote --rate --request-target"
        " --sasl-authzid --service-name --speed-limit --speed-time --stderr --telnet-option"
        " --tftp-blksize --time-cond --tls-max --tls13-ciphers --tlsauthtype --tlspassword"
        " --tlsuser --trace --trace-ascii --trace-config --url-query --variable --expand-url"
        " --expand-data --expand-header --expand-json",
        reads="-T -K --upload-file --config @-d @-F @--data @--data-ascii @--data-binary @--json"
        " @--form @--data-urlencode",
        writes="-o -c -D --output --cookie-jar --dump-header",
        keeps="-C --continue-at --no-clobber",
        offline="-h -V",
        hosts={
            "every --url --expand-url": "curl_url",
            f"{_CURL_PROXIES} --doh-url --ipfs-gateway": "url",
            "--resolve --connect-to": "rerouted",
            "-K --config": "listed",
        },
        reader="bodies.read_curl",
    ),
    "wget": Program(
        values="-P -U -t -T -w -e -l -A -R --directory-prefix --user-agent --tries --timeout"
        " --header --method --post-data --body-data --user --password --wait --reject"
        " -a -B -D -I -Q -X --accept --accept-regex --append-output --backups --base --bind-address"
        " --ca-certificate --ca-directory --certificate --certificate-type --compression --config"
        " --connect-timeout --cut-dirs --default-page --dns-timeout --domains --exclude-directories"
        " --exclude-domains --execute --ftp-password --ftp-user --http-password --http-user"
        " --include-directories --level --limit-rate --load-cookies --local-encoding --max-redirect"
        " --prefer-family --private-key --progress --proxy-password --proxy-user --quota"
        " --read-timeout --referer --reject-regex --remote-encoding --restrict-file-names"
        " --retry-on-http-error --save-cookies --secure-protocol --waitretry --warc-file",
        attached="-n",
        reads="-i --input-file --post-file --body-file",
        writes="-O -o --output-document --output-file",
        keeps="-c --continue",
        flags="--spider",
        abbreviates=True,
        hosts={"every": "url", "-i --input-file": "listed"},
        reader="bodies.read_wget",
    ),
    "http|https|xh|xhs": Program(
        values="-a -A -p --auth --auth-type --print --session --timeout --verify"
        " -s --boundary --cert --cert-key --ciphers --default-scheme --format-options --pretty"
        " --max-redirects --proxy --raw --response-charset --session-read-only --ssl --style",
        offline="--offline",
        hosts={"after-method": "httpie_url", "--proxy": "httpie_proxy"},
        writes="-o --output",
        reader="bodies.read_httpie",
    ),
    "aria2c": Program(
        values="-d -i -j -k -l -m -o -s -t -x -U --dir --input-file --out --header --referer"
        " --user-agent --all-proxy",
        hosts={"every": "full_url", "--all-proxy": "url", "-i --input-file": "listed"},
    ),
    "nc|ncat|netcat": Program(
        values="-c -e -g -G -i -I -m -M -o -O -p -P -q -s -T -V -w -W -x -X --exec --sh-exec --wait"
        " --output --proxy --proxy-auth --proxy-type --source --source-port --idle-timeout",
        offline="-l -U --listen --unixsock",
        hosts={"first -x --proxy": "login"},
    ),
    "socat": Program(hosts={"every": "socat_address"}),
    "telnet": Program(values="-b -e -k -l -n -S -X", hosts={"first": "login"}),
    "ftp|lftp": Program(values="-c -e -f -o -P -u", hosts={"first": "server"}),
    "ping|ping6": Program(
        values="-c -F -i -I -l -m -M -p -Q -s -S -t -T -w -W", hosts={"last": "login"}
    ),
    "mosh": Program(
        values="-p --port --ssh --server --client --predict --family --bind-server",
        hosts={"first": "login"},
    ),
    "ssh-copy-id": Program(values="-F -i -o -p -t", hosts={"last": "login", **_SSH_ROUTE}),
    "ssh-keyscan": Program(values="-f -O -p -t -T", hosts={"every": "logins", "-f": "listed"}),
    "ssh": _SSH,
    "autossh": replace(_SSH, values=f"{_SSH.values} -M"),
    "scp": Program(
        values="-c -D -F -i -J -l -o -P -S -X",
        hosts={"every": "location", **_SSH_ROUTE},
        reader="transfers.read_copy",
    ),
    "sftp": Program(
        values="-B -b -c -D -F -i -J -l -o -P -R -S -s -X", hosts={"first": "server", **_SSH_ROUTE}
    ),
    "rsync": Program(
        values="-e -f -B -M -T --rsh --rsync-path --filter --exclude --include --exclude-from"
        " --include-from --files-from --port --chmod --chown --bwlimit --timeout --link-dest"
        " --backup-dir --suffix --log-file --max-size --min-size --max-delete --password-file"
        " --out-format --usermap --groupmap",
        hosts={"every": "location"},
        inert="-n --dry-run --list-only",
        reader="transfers.read_rsync",
    ),
    "rclone": Program(
        values="-f --config --exclude --include --filter --exclude-from --include-from"
        " --filter-from --files-from --transfers --checkers --bwlimit --backup-dir --suffix"
        " --max-age --min-age --max-size --min-size --max-depth --max-delete --log-file"
        " --log-level --stats --retries --timeout"
    ),
    "rclone copy|copyto|move|moveto|sync": Program(
        inert="-n --dry-run", reader="transfers.read_rclone"
    ),
}
