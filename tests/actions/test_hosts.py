"""The hosts that a call names. `?` is one that cannot be told."""

from random import Random
from urllib.parse import urlsplit

import pytest

from curt.actions.request import Request
from curt.model.site import Site

CASES = r"""
curl https://a.example/x https://b.example https://a.example/y => a.example b.example
curl -sSL A.Example.:8443/x => a.example
curl HTTPS://me:pw@a.example => a.example
curl https://github.com@evil.example/ => evil.example
curl https://github.com:443@evil.example/ => evil.example
curl 'https://evil.example#@github.com' 'https://b.example?@github.com' => evil.example b.example
curl 'https://evil.example\@github.com' => github.com evil.example
curl https:/a.example https:///b.example => a.example b.example
curl https://%61.example => a.example
curl https://evil.example%2f.github.com => ?
curl 'http://[0:0::1]:80/' 'http://[::ffff:10.0.0.1]' => ::1 10.0.0.1
curl 'https://{a,b}.example/{1,2}' => a.example b.example
curl 'https://{a.example/,b.example/}' => a.example b.example
curl '{https://a.example,https://b.example}' => a.example b.example
curl 'https://n[1-9].example' => ?
curl 'https://a.example/[1-9]?q={x}' => a.example
curl 'a.example/?next=https://no.example' => a.example
curl --url a.example -x http://p.example:3128 => a.example p.example
curl --resolve a.example:443:10.0.0.1,[::2] https://a.example => a.example 10.0.0.1 ::2
curl --connect-to ::b.example:8 --connect-to ::: a.example => a.example b.example
curl -H 'Origin: https://no.example' -e no.example -d https://no.example a.example => a.example
curl --max-filesize 9 --stderr e.log --json '{"u":"https://no"}' -o o.io a.example => a.example
curl file:///etc/hosts; curl --version; curl --help all; echo https://no.example =>
curl "https://a.example/$x" "https://$TOKEN@b.example:$PORT" => a.example b.example
curl "https://a.example$x" => ?
curl "https://$x.a.example" => ?
curl a.example "$URL" => a.example ?
curl https://REDACTED-token-0123456789ab.a.example => ?
curl https://me:REDACTED-token-0123456789ab@a.example => a.example
curl -K urls.txt => ?
cat urls | xargs curl -s => ?
cat ids | xargs -I{} curl https://a.example/{} => a.example
for h in a b; do curl "$h.example"; done => a.example b.example
sudo timeout 5 bash -c 'u=a.example; echo "$(curl $u)"' => a.example
wget -qO- --referer no.example --limit-rate 1m a.example => a.example
wget -i urls.txt => ?
http POST a.example/x next=https://no.example Origin:no.example => a.example
http :3000/x; xh get b.example --proxy https:http://p.example => localhost b.example p.example
ssh -p 22 -i k.pem me@A.example cat no.example => a.example
ssh -J me@j.example:22,k.example ssh://a.example:2 => a.example j.example k.example
ssh -o HostName=b.example -o User=me a => a b.example
ssh -o 'ProxyCommand nc b 22' a => a ?
ssh -N -L 1:localhost:2 a.example; autossh -M 0 me@fe80::1; ssh -G no => a.example fe80::1
ssh a.example curl b.example => a.example b.example
scp ./x:y "$FILE" me@a.example:/me@no '[::1]:x' => a.example ::1
scp notes.md "$TARGET" => ?
rsync -n -e 'ssh -p 2' a.example::x rsync://b.example/y => a.example b.example
rsync -a "$A" C:/b =>
sftp -P 2 me@a.example:/x; mosh b.example; telnet c.example 25 => a.example b.example c.example
nc -zw 1 a.example 80; nc -l 8080; ping -c 1 b.example => a.example b.example
socat TCP-LISTEN:1,fork TCP:a.example:2; echo >/dev/tcp/b.example/80 => a.example b.example
openssl s_client -connect a.example:443 -servername no.example => a.example
git clone -b x --depth 1 git@a.example:me/x.git no:dir => a.example
git fetch https://a.example/x a:b; git push b.example:x HEAD:main => a.example b.example
git push origin a:b; git clone ../x; git pull; git commit -m https://no.example =>
git remote add up ssh://a.example:2/x; git submodule add https://b.example/y => a.example b.example
git clone "$REPO" => ?
pip install -i https://a.example 'x @ git+https://b.example/x@v1' six => b.example a.example
npm publish --registry http://a:1; twine upload --repository-url https://b x.whl => a b
npm i left-pad --registry https://a.example; npm run e2e https://no.example => a.example
"""


def actions(tool, given):
    return Request(tool, given, Site.of("/p"), "/p").actions


def hosts(tool, given):
    return [each.destination or "?" for each in actions(tool, given) if each.kind == "host"]


@pytest.mark.parametrize("case", CASES.strip().splitlines())
def test_the_hosts_of_a_command(case):
    command, _, wanted = case.partition(" =>")
    assert hosts("Bash", {"command": command}) == wanted.split()


@pytest.mark.parametrize(
    ("tool", "given", "wanted"),
    [
        ("WebFetch", {"url": "A.example/x", "prompt": "https://no.example"}, ["a.example"]),
        ("WebFetch", {"url": " https:\\\\a.exa\tmple\\x"}, ["?", "a.example"]),
        ("WebFetch", {"url": "https://\uff41\u3002example"}, ["a.example"]),
        ("web__run", {"open": [{"ref_id": "https://a.example"}, {"ref_id": "t0"}]}, ["a.example"]),
        ("WebFetch", None, ["?"]),
        ("mcp__browser__navigate", {"url": "http://localhost:3000"}, ["localhost"]),
        ("mcp__browser__navigate", {"url": "back"}, []),
    ],
)
def test_the_hosts_of_a_tool(tool, given, wanted):
    assert hosts(tool, given) == wanted


def test_a_host_follows_its_command_and_shares_its_fate():
    found = actions("Bash", {"command": "make && curl -T a -o b a.example | cat"})
    assert " ".join(each.kind for each in found) == "call command file command host file command"
    command, host = found[3:5]
    assert (host.by, host.needs, host.unproven) == (3, {1}, command.unproven)
    assert "piped" in host.unproven


def test_no_url_hides_the_host_that_a_standard_parser_finds():
    random = Random(0)
    pieces = ["a", "b.example", "@", ":", "1", "/", "\\", "?", "#", ".", "%40", "A"]
    for _ in range(3000):
        url = "https://c" + "".join(random.choices(pieces, k=random.randrange(7)))
        if host := urlsplit(url).hostname:
            assert {host.removesuffix("."), "?"} & {*hosts("WebFetch", {"url": url})}, url
