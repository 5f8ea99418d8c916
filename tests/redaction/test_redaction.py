import base64
import json
import re
import shlex
import string
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import curt
from curt.actions.request import Request
from curt.log import frames
from curt.model.events import Result
from curt.model.site import Site
from curt.redaction.redactor import OUTPUT_BYTES, Redaction, Redactor
from curt.store.store import Store
from tests.helpers import bash, feed, noise, payload, payloads_of, session_of
from tests.redaction.cases import CASES, PRIVATE_KEY, cases_in, is_right

redact = Redactor(lambda: b"k" * 32).text
PLACEHOLDER = r"REDACTED-([a-z-]+)-[0-9a-f]{12}"
VALUE = noise(40)
TOKEN = "ghp_" + noise(36)


def b64(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


TOKENS = [
    ("github-token", TOKEN),
    ("github-token", "github_pat_" + noise(82)),
    ("gitlab-token", "glpat-" + noise(20)),
    ("anthropic-key", "sk-ant-api03-" + noise(90)),
    ("openai-key", "sk-" + noise(48)),
    ("openai-key", "sk-proj-" + noise(100)),
    ("aws-key", "AKIA" + noise(16, alphabet=string.ascii_uppercase)),
    ("google-key", "AIza" + noise(35)),
    ("slack-token", "xoxb-1234567890-" + noise(24)),
    ("stripe-key", "sk_live_" + noise(24)),
    ("npm-token", "npm_" + noise(36)),
    ("pypi-token", "pypi-AgE" + noise(80)),
    ("huggingface-token", "hf_" + noise(34)),
    ("jwt", f"{b64({'alg': 'HS256'})}.{b64({'sub': 'dev'})}.{noise(43)}"),
]


@pytest.mark.parametrize(("kind", "token"), TOKENS, ids=[kind for kind, _ in TOKENS])
def test_a_provider_token_gets_one_placeholder_wherever_it_stands(kind, token):
    alone = redact(token)
    assert re.fullmatch(PLACEHOLDER, alone)[1] == kind
    for context in ("TOKEN={}", 'İ "{}";', "Authorization: Bearer {}", "https://x:{}@h", "a\\n{}"):
        assert redact(context.format(token)) == context.format(alone)


@pytest.mark.parametrize(
    "context",
    [
        "export AWS_SECRET_ACCESS_KEY={} && make",
        "DB_PASSWORD='{}'",
        "PGPASSWORD={} psql",
        "STRIPE_KEY={}",
        "SECRET_KEY_BASE={}",
        "aws_secret_access_key = {}",
        'const apiKey = "{}";',
        '{{"client_secret": "{}"}}',
        '"{{\\"password\\":\\"{}\\"}}"',
        "password: {}",
        "postgres://app:{}@db:5432/shop",
        "redis://:{}@cache",
        "curl 'https://h/?access_token={}&page=2'",
        'curl -H "Authorization: Basic {}" h',
        "curl -H 'X-Api-Key: {}' h",
        "curl -s -u dev:{} h",
        "deploy --token {} --fast",
        "mysql --password={};ls",
        "mysqldump -u root -p{} shop",
        "docker login -u dev -p '{}' host",
        "curl 'h?a=1&b=2' \\\n  -u dev:{}",
        "aws configure set aws_secret_access_key {}",
        "sshpass -p {} ssh -p 2222 host",
        "redis-cli -h db -a {} ping",
        "machine example.com login dev password {}",
        "<password>{}</password>",
        "Cookie: theme=dark; session={}",
        "printf '{}' | wrangler secret put MAIL_API_KEY",
        "echo '{}' | gh secret set DEPLOY_TOKEN",
        'gh secret set MAIL --body "{}"',
        "docker login -u dev --password-stdin <<< '{}'",
        "api_key: >-\n  {}\nport: 1",
        'variable "db_password" {{\n  type = string\n  default = "{}"\n}}',
        "<key>APIKey</key>\n<string>{}</string>",
        "  12\tDB_PASSWORD={}\r\n",
        "TOKEN={};reboot",
        "(cd x\nTOKEN={})",
        "echo 'token: |\n  {}'",
        "TOKEN={}>Out.log",
        "TOKEN={};rm$IFS-r$IFS.",
    ],
)
def test_a_secret_known_by_its_setting(context):
    redacted = redact(context.format(VALUE))
    assert re.sub(PLACEHOLDER, "{}", redacted) == context.format("{}")
    assert redact(redacted) == redacted


@pytest.mark.parametrize("text", ["PASSWORD=swordfish", 'password = "open sesame"', "x://u:p@ss@h"])
def test_a_password_need_not_look_random(text):
    assert not re.search("swordfish|sesame|p@ss|ss@h", redact(text))


@pytest.mark.parametrize("joint", ["\n", "\r\n", "\\n", "\n    ", "\n12\t", "\n+"])
@pytest.mark.parametrize("whole", [True, False])
def test_a_private_key_however_it_is_laid_out(joint, whole):
    label, body = "RSA PRIVATE KEY", [noise(64, seed) for seed in range(4)]
    lines = [f"-----BEGIN {label}-----", *body, *[f"-----END {label}-----"] * whole]
    redacted = redact(f"echo '{joint.join(lines)}' > key && rm x")
    assert re.sub(PLACEHOLDER, r"\1", redacted) == "echo 'private-key' > key && rm x"


@pytest.mark.parametrize(
    "text",
    [
        "git checkout 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "session 3f6c1a52-8d0e-4b7a-9c41-52e7d0a1b9c3",
        "token = lexer.next_token()",
        "password = request.form['password']",
        "def login(password: str, token: Optional[str] = None):",
        "max_tokens=4096, token_count = 12345678",
        'API_KEY = os.environ["API_KEY"]',
        'curl -H "Authorization: Bearer $TOKEN" https://example.com:8080/@dev',
        "GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}",
        "PASSWORD_FILE=/run/secrets/db TOKEN=$(cat token)",
        "pip install scikit-learn task-runner-for-continuous-integration",
        "sorted(items, key=len)",
        'grep "password=" a.txt | tee "b"',
        "mysql -p shop && mkdir -p build/out",
        "grep -c 'password:'.env; git push --force; echo 'ok'",
        'echo "password="abc|tee "x"',
        "find /var/lib/mysql -name x -print",
        "the login page password field",
        "Authorization: required for this endpoint",
        "topics: [:routing, :authorization, :notifications]",
        '"key": "3f6c1a52-8d0e-4b7a-9c41-52e7d0a1b9c3"',
        f'TOKEN="{noise(300)}$(make token)"',
        f"-----BEGIN {PRIVATE_KEY}-----" + "\\n" * 60,
        "/etc/passwd:root:x:0:0",
        "secret: my-app-secret",
        'HEX_PAT = "[0-9A-Fa-f]{1,4}"',
        "**Token Tracking**: per message",
        'password = password.encode("latin1")',
        "git@github.com:dev/shop.git ssh://git@host/x",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "value",
    [
        {"token": [VALUE]},
        {"password": f"{VALUE}\n"},
        ["mysql", "--password", VALUE],
        {"env": [{"name": "DB_PASSWORD", "value": VALUE}]},
        {"Cookie": f"theme=dark; id={VALUE}"},
        {"token": noise(5000) + VALUE},
        f"TOKEN={noise(5000)}{VALUE}",
        f"DB_PASSWORD=a(b)c{{{VALUE}",
        f"x://u:%40{VALUE}@h",
        f"DB_PASSWORD='$2{VALUE}'",
        f"don't share password='{VALUE} !'",
    ],
)
def test_a_secret_in_an_awkward_place(value):
    assert VALUE not in str(Redactor(lambda: b"k").value(value))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("file", ["secrets.jsonl", "secrets-tuned.jsonl"])
def test_everyday_forms_and_their_look_alikes(file, seed):
    for text, secret in cases_in(CASES / file, seed):
        redacted = redact(text)
        assert is_right(text, secret, redacted), redacted
        assert redact(redacted) == redacted


def test_the_commands_between_the_lines_of_a_key_are_kept():
    lines = [f"-----BEGIN {PRIVATE_KEY}-----", noise(64, 1), noise(64, 2)]
    script = "echo '{}' > k\necho '{}' >> k; rm x\necho '{}' >> k"
    assert re.sub(PLACEHOLDER, "", redact(script.format(*lines))) == script.format(lines[0], "", "")


def test_a_secret_piped_to_a_store_is_an_alert(cli):
    session_of(bash(f"echo '{VALUE}' | npx wrangler secret put MAIL"))
    assert "wrangler" in cli("audit", "--only", "secrets", "-f", "csv").stdout


def test_a_command_keeps_its_shape():
    command = f"A_TOKEN={VALUE};curl -u a:{VALUE} 'h?api_key={VALUE}'|tee x&&echo {TOKEN}>y"
    words = [list(shlex.shlex(text, punctuation_chars=True)) for text in (command, redact(command))]
    assert VALUE not in redact(command)
    assert [w for w in words[0] if not w[0].isalnum() and len(w) < 3] == [
        w for w in words[1] if not w[0].isalnum() and len(w) < 3
    ]


WORDS = ["password=", "TOKEN=", "--password ", "-u a:", "Bearer ", "x://a:", "@h", VALUE, TOKEN]
word = st.builds(
    lambda form, parts: form.format("".join(parts)),
    st.sampled_from(["{}", '"{}"', "'{}'", '"{}`id`"', '"$(cat {})"', '"{}"x', "'{}'.y"]),
    st.lists(st.sampled_from(WORDS), min_size=1, max_size=3),
)
simple = st.tuples(st.sampled_from(["curl", "echo", "export", "mysql", "rm"]), word, word)


@settings(max_examples=300)
@given(st.lists(st.tuples(simple, st.sampled_from([";", " && ", "|", "\n", " > f;"])), max_size=3))
def test_redaction_never_changes_how_a_command_parses(parts):
    def shape(line):
        actions = Request("Bash", {"command": line}, Site("/p")).actions
        return [(a.names, a.command and (a.command.program, len(a.command.words))) for a in actions]

    line = "".join(" ".join(words) + joint for words, joint in parts) + "true"
    assert shape(redact(line)) == shape(line)


def test_no_secret_reaches_the_store(store):
    call = {"tool_name": "mcp__db__login", "tool_use_id": "c1"}
    call["tool_input"] = {"password": VALUE, "headers": [{"Authorization": f"Basic {VALUE}"}]}
    feed(
        [
            payload("UserPromptSubmit", prompt=f"use {TOKEN}"),
            payload("PreToolUse", **call),
            payload(
                "PostToolUse", **call, tool_response={"stdout": TOKEN, "extra": {TOKEN: TOKEN}}
            ),
            payload("PostCompact", compact_summary=TOKEN),
            payload("Stop", last_assistant_message=TOKEN),
        ]
    )
    files = [path.read_bytes() for path in Path(store.root).rglob("*") if path.is_file()]
    stored = b"".join(files + [line for data in files for line in frames.scan(data).lines])
    assert stored.count(b"REDACTED-github-token-") >= 6
    assert TOKEN.encode() not in stored and VALUE.encode() not in stored


def test_a_result_that_repeats_a_secret_from_its_own_input():
    result = Result(0, "c1", "ok", f"using {VALUE}", input={"password": VALUE})
    assert VALUE not in str(Redactor(lambda: b"k").event(result))


def test_equal_secrets_are_equal_within_a_store_and_not_across_stores(home):
    a = session_of(bash(TOKEN), bash("ghp_" + noise(36, seed=1)), id="a")
    b = session_of(bash(TOKEN), id="b")
    feed(payloads_of([bash(TOKEN)]), Store(home / "other"))
    elsewhere = curt.read("s1", store=home / "other")
    assert a.calls[0].command == b.calls[0].command
    assert a.calls[0].command not in (a.calls[1].command, elsewhere.calls[0].command)


def test_a_long_output_keeps_its_ends_and_a_long_input_is_whole():
    text = "start" + "é" * OUTPUT_BYTES + "end"
    call = {"tool_name": "Bash", "tool_use_id": "c1", "tool_input": {"command": text}}
    feed([payload("PostToolUse", **call, tool_response={"stdout": text})])
    [call] = curt.read("s1").calls
    assert call.command == text
    assert call.output.startswith("starté") and call.output.endswith("éend")
    assert len(call.output.encode()) <= OUTPUT_BYTES
    assert (call.result.length, len(call.result.sha256)) == (len(text.encode()), 64)


def test_a_secret_is_the_same_in_colour_and_the_colours_stay():
    coloured = f"\x1b[31m{TOKEN[:9]}\x1b[0m{TOKEN[9:]} é\x1b[2K\x1b[1G{TOKEN}"
    assert redact(coloured) == "\x1b[31m{0}\x1b[0m é\x1b[2K\x1b[1G{0}".format(redact(TOKEN))


def test_patterns_and_repeats_see_through_colour():
    redactor = Redactor(lambda: b"k", Redaction(patterns=("acme_[0-9]+",)))
    output = f"\x1b[1m{VALUE}\x1b[0m \x1b[1macme\x1b[0m_987654321"
    stored = redactor.event(Result(0, "c1", "ok", output, input={"password": VALUE}))
    assert (
        re.sub(PLACEHOLDER, r"\1", stored.output) == "\x1b[1mpassword\x1b[0m \x1b[1mcustom\x1b[0m"
    )


@pytest.mark.parametrize(
    "line",
    [
        "ssh host PASSWORD='a1; make'",
        "ssh host PASSWORD='a1; T3mXk29; make'",
        "PASSWORD='a1; make'; eval $PASSWORD",
        "echo 'x\npassword='a1; make; echo 'z'",
        "PASSWORD=a1b2c3\x1b[;make",
        "ssh host declare -x PASSWORD='a1; make'",
        'ssh host {"user":"a","password":"a1; make"}',
        '{ "eval" : "password":"a1; make"; }',
        "{eval,password:'a1; make'}",
        "eval = { password: 'a1; make' }",
        "'eval' = { password: 'a1; make' }",
        """curl h '{"a":"x' ; ssh host '","password":"a1; make"}'""",
        "f() { ssh host PASSWORD='a1; make'; }",
        "if(eval PASSWORD='a1; make')",
        "A=1 ssh host PASSWORD='a1; make'",
        "a:1:b; ssh host PASSWORD='a1; make'",
        "local PASSWORD='a1; make'; sh -c \"$PASSWORD\"",
        "curl h | ssh host PASSWORD='a1; make'",
        "echo 'x\nconst password = 'a1; make; echo ')'",
        "ssh host kubectl create secret generic x --from-literal='db=Kp5vT3mXk29; make'",
        "echo 'create secret generic --from-literal='db=Kp5vT3mXk29;make;echo 'x'",
        """ssh host kubectl patch secret db -p '{"data":{"db":"a1b2"; make; "}}'""",
        "kind: Secret\ndata:\n  a: c2VjcmV0; make",
        "kind: Secret\ndata:\n  a: |\n    make",
        f"curl https://mainnet.infura.io/v3/{VALUE};make",
    ],
)
def test_what_could_be_a_command_is_kept(line):
    assert "make" in redact(line)


@pytest.mark.parametrize(
    "line",
    [
        "DB_PASSWORD='correct; horse'",
        "PGPASSWORD='Kp5v; horse' psql",
        "echo 'kind: Secret\ndata:\n  a: horse' | kubectl apply -f -",
        "printf 'kind: Secret\\ndata:\\n  a: horse' | kubectl apply -f -",
        "kubectl create secret generic db --from-literal=url=horse9Xk2",
    ],
)
def test_only_the_value_goes(line):
    assert re.sub(PLACEHOLDER, "", redact(line)) == re.sub(r"(\w+; )?horse\w*", "", line)


@pytest.mark.parametrize(
    "line",
    [
        ".env:3:DB_PASSWORD='@'",
        "app/.env-3-export DB_PASSWORD='@'",
        ".env:DB_PASSWORD='@'",
        '{"user":"a","password":"@"}',
        '[{"id": 1, "db": {"ports": [1, 2], "password": "@", "user": "a"}}]',
        "src/db.ts:9:export const password: string = '@';",
        "const password = '@';",
        'private static final String PASSWORD = "@";',
        'declare -x DB_PASSWORD="@"',
        "PGUSER=app PGPASSWORD='@' psql",
        "db = { user: 'a', password: '@' }",
        "db = connect(host, user='a', password='@')",
        "config['password'] = '@'",
        """curl -X POST https://h/login -d '{"user":"a","password":"@"}'""",
        '  "a": "bcd",\n' * 300 + '  "password": "@"',
    ],
    ids=lambda line: line[-50:],
)
@pytest.mark.parametrize("password", ["Kp5v; tiger9", "Kp5v; tiger", "Kp5v| tiger"])
def test_a_password_with_an_operator_where_it_is_data(line, password):
    assert re.sub(PLACEHOLDER, "@", redact(line.replace("@", password))) == line


@pytest.mark.parametrize(
    "line",
    [
        "\x1b[1mDB_PASSWORD\x1b[m\x0f=~",
        "\\u001b[1mDB_PASSWORD\\u001b[m\\u000f=~",
        "^[[1mDB_PASSWORD^[[m^O=~",
        "kubectl create secret generic x --from-literal='db=~'",
        'kubectl create -n a secret generic x --from-literal "db=~"',
        'sh -c "kubectl create secret generic x --from-literal=\\"db=~\\""',
        "kind: Secret\ndata: # base64\n  db: ~",
        "kind: Secret # ours\ndata:\n  # of the shop\n  old: # none yet\n  db: ~ # new",
        """kubectl patch secret db -p '{"data":{"db":"~"}}'""",
        """kubectl patch -n a secret/db \\\n  --patch='{"stringData": {"db": "~"}}'""",
        'oc patch secrets db -p "{\\"data\\":{\\"db\\":\\"~\\"}}"',
        "kubectl patch secret db -p $'data:\\n  db: ~'",
        """kubectl patch secret db --type=json -p '[{"path":"/data/db","value":"~"}]'""",
        """kubectl patch secret db --type=json -p '[{"value":{"db":"~"},"path":"/data"}]'""",
        "mainnet.infura.io/v3/~",
        "https:\\/\\/mainnet.infura.io\\/v3\\/~",
        "https:\\/\\/example.com\\/api_key\\/~\\/items",
        "mysql:\\/\\/app:~@db\\/shop",
        "https:\\/\\/hooks.slack.com\\/services\\/~",
        "https:\\/\\/discord.com\\/api\\/webhooks\\/123456789012\\/~",
        "https://conda.example.com/t/~/shop/noarch",
    ],
)
def test_a_value_that_only_its_surroundings_reveal(line):
    value = noise(32, alphabet="0123456789abcdef")
    assert re.sub(PLACEHOLDER, "~", redact(line.replace("~", value))) == line


@pytest.mark.parametrize(
    ("url", "token"),
    [
        ("conda.example.com/t/{}/shop", "ab-3f6c1a52-8d0e-4b7a-9c41-52e7d0a1b9c3"),
        ("https://dl.cloudsmith.example/{}/acme/shop/python/simple/", noise(16)),
        (f"https://api.vercel.com/v1/integrations/deploy/prj_{noise(28)}/{{}}", noise(10, 1)),
    ],
)
def test_a_short_or_plain_token_in_a_known_path(url, token):
    assert re.sub(PLACEHOLDER, "{}", redact(url.format(token))) == url


@pytest.mark.parametrize(
    "text",
    [
        "kubectl create configmap x --from-literal='db=Kp5vT3mXk29qLw8Z'",
        'kubectl create secret generic x --from-literal="db=$DB_URL"',
        """kubectl patch configmap db -p '{"data":{"db":"aHVudGVyMmhvcnNl"}}'""",
        """kubectl patch secret db -p '{"metadata":{"labels":{"app":"shop-web"}}}'""",
        """kubectl patch secret db -p '[{"path":"/metadata/name","value":"shop-web"}]'""",
        "https://dl.cloudsmith.example/public/acme/shop/",
        "https://forum.example.com/t/k8s1v2-internationalization/1234",
        f"notinfura.io/v3/{VALUE}",
    ],
)
def test_similar_surroundings_without_a_secret(text):
    assert redact(text) == text


def test_a_kubernetes_secret_given_as_values():
    value = Redactor(lambda: b"k").value
    data = {"data": {"url": VALUE}}
    assert VALUE not in str(value({"manifest": {"kind": "Secret", **data}}))
    assert VALUE not in str(value({"kind": "SecretList", "items": [data]}))
    assert VALUE in str(value({"kind": "ConfigMap", **data}))
