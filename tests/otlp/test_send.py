import gzip
import os
import pty
import select
import shutil
import socket
import subprocess
import termios
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from curt.errors import CurtError
from curt.otlp.send import Endpoint
from curt.otlp.wire import Batch
from tests.helpers import SAMPLES, noise
from tests.otlp.reading import spans_in

EXPORT = ("export", "--to", "otlp", SAMPLES / "hasty.curt")
KEY = noise(24)
WITH_KEY = {"OTEL_EXPORTER_OTLP_HEADERS": f"Authorization=Bearer%20{KEY}"}

# Only the installer sees the real environment, which tells it where packages come from.
INSTALLER_ENVIRONMENT = dict(os.environ)
MICROMAMBA = shutil.which("micromamba")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        status, body, headers = self.server.answers.pop(0) if self.server.answers else (200, "", {})
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        self.do_POST()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def receiver():
    """Gives its `answers` in turn, and accepts whatever comes after them."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.answers = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_what_is_sent_is_what_a_file_gets(cli, receiver):
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url, **WITH_KEY}
    env["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"] = receiver.url
    cli(*EXPORT, "-o", "spans.jsonl", env=env)
    written = Path("spans.jsonl").read_text()
    assert cli(*EXPORT, env=env).stdout == written
    assert receiver.requests == []
    done = cli(*EXPORT, "--endpoint", receiver.url, env=env)
    [request] = receiver.requests
    assert (request.path, request.body.decode() + "\n") == ("/v1/traces", written)
    assert request.headers["Authorization"] == f"Bearer {KEY}"
    assert request.headers["Content-Type"] == "application/json"
    assert f"Sent {len(spans_in(written))} spans of 1 session" in done.stderr


def test_the_variables_for_traces_come_first(cli, receiver):
    env = {
        "OTEL_EXPORTER_OTLP_TRACES_HEADERS": "x-key=a=b, x-team=shop",
        "OTEL_EXPORTER_OTLP_TRACES_COMPRESSION": "gzip",
        "OTEL_EXPORTER_OTLP_COMPRESSION": "none",
    }
    done = cli(*EXPORT, "--endpoint", f"{receiver.url}/own/path?key={KEY}", env=env | WITH_KEY)
    [request] = receiver.requests
    assert request.path == f"/own/path?key={KEY}" and KEY not in done.stderr
    names = "x-key", "x-team", "Content-Encoding", "Authorization"
    assert [*map(request.headers.get, names)] == ["a=b", "shop", "gzip", None]
    assert spans_in(gzip.decompress(request.body).decode())


def failure(url):
    with pytest.raises(CurtError) as caught:
        Endpoint(url).send([Batch(b"{}", 5)] * 3, print)
    return str(caught.value)


PARTIAL = '{"partialSuccess": {"rejectedSpans": "2", "errorMessage": "too old"}}'


@pytest.mark.parametrize(
    "answers, words, accepted",
    [
        (
            [(400, f'{{"message": "not Bearer {KEY}\\u001b[2J"}}', {})],
            "400 Bad Request (not * *",
            5,
        ),
        ([(401, f'{{"message": "{KEY[:12]}..."}}', {})], "check the credentials", 5),
        ([(500, KEY, {})], "500 Internal Server Error", 5),
        ([(503, "", {"Retry-After": "0"})] * 3, "503 Service Unavailable", 5),
        ([(302, "", {"Location": "/elsewhere"})], "follows no redirect", 5),
        ([(307, "", {"Location": "/elsewhere"})], "follows no redirect", 5),
        ([(200, "<html>Sign in</html>", {})], "not in OTLP's JSON", 5),
        ([(200, PARTIAL, {})], "rejected 2 of 5 spans (too old)", 8),
    ],
)
def test_a_failure_says_what_was_sent(receiver, monkeypatch, answers, words, accepted):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", WITH_KEY["OTEL_EXPORTER_OTLP_HEADERS"])
    receiver.answers = [(200, "{}", {}), *answers]
    error = failure(receiver.url)
    assert words in error and f"had accepted {accepted} spans" in error
    assert KEY[:12] not in error and "\x1b" not in error
    assert [request.path for request in receiver.requests] == ["/v1/traces"] * (1 + len(answers))


def test_a_busy_receiver_is_tried_again_and_its_warning_is_shown(cli, receiver):
    warning = '{"partialSuccess": {"errorMessage": "near your quota"}}'
    receiver.answers = [(429, "", {"Retry-After": "0"}), (200, warning, {})]
    assert "near your quota" in cli(*EXPORT, "--endpoint", receiver.url).stderr
    first, second = receiver.requests
    assert first.body == second.body


def test_a_receiver_that_refuses_or_never_answers(cli, monkeypatch):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert "connection refused" in cli.error(*EXPORT, "--endpoint", url)
        silent.listen()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "50")
        assert "in time" in failure(url)


@pytest.mark.parametrize(
    "setting, value",
    [
        ("HEADERS", f"Authorization: Bearer {KEY}"),
        ("HEADERS", f"Authorization: Basic {KEY}=="),
        ("HEADERS", f"key={KEY}%0D%0Aother: 1"),
        ("TIMEOUT", "10s"),
        ("COMPRESSION", "zstd"),
        ("CERTIFICATE", "missing.pem"),
    ],
)
def test_a_bad_variable_is_refused_and_not_repeated(cli, receiver, setting, value):
    env = {f"OTEL_EXPORTER_OTLP_{setting}": value}
    error = cli.error(*EXPORT, "--endpoint", receiver.url, env=env)
    assert "OTEL_EXPORTER_OTLP_" in error and KEY not in error and not receiver.requests


def test_a_destination_that_makes_no_sense_is_refused(cli, receiver):
    address = receiver.url.removeprefix("http://")
    for url in "", address, f"grpc://{address}", f"http://dev:{KEY}@{address}", "http://[":
        error = cli.error(*EXPORT, "--endpoint", url)
        assert "--endpoint" in error and KEY not in error
    assert "--endpoint" in cli.error(*EXPORT, "-o", receiver.url)
    assert "either" in cli.error(*EXPORT, "-o", "file.json", "--endpoint", receiver.url)
    assert "--to otlp" in cli.error("export", "--to", "jsonl", "--endpoint", receiver.url)
    assert "no sessions" in cli.error("export", "--to", "otlp", "--endpoint", receiver.url)
    assert not receiver.requests and not os.listdir()


@pytest.mark.packaging
@pytest.mark.skipif(not MICROMAMBA, reason="micromamba is not installed")
def test_a_real_receiver_shows_the_trace(cli, home, run):
    """otel-tui embeds the receiver of OpenTelemetry's Collector."""
    create = [MICROMAMBA, "create", "-y", "-p", home / "conda", "-c", "conda-forge", "otel-tui"]
    run(*create, env=INSTALLER_ENVIRONMENT)
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        http, grpc = a.getsockname()[1], b.getsockname()[1]
    flags = f"--host 127.0.0.1 --http {http} --grpc {grpc} --disable-internal-metrics".split()
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, 250))
    viewer = subprocess.Popen(
        [home / "conda/bin/otel-tui", *flags],
        env={"HOME": str(home), "TERM": "xterm", "AUTH_TOKEN": KEY},
        preexec_fn=lambda: os.login_tty(terminal),
    )
    try:
        wait_for(lambda shown: is_listening(http), screen)
        send = (*EXPORT, "--content", "--endpoint", f"http://127.0.0.1:{http}")
        assert "401" in cli.error(*send)
        cli(*send, env=WITH_KEY | {"OTEL_EXPORTER_OTLP_COMPRESSION": "gzip"})
        wait_for(lambda shown: b"invoke_agent" in shown, screen)
    finally:
        viewer.kill()
        viewer.wait()
        os.close(screen)
        os.close(terminal)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, screen):
    shown = b""
    deadline = time.monotonic() + 30
    while not condition(shown):
        assert time.monotonic() < deadline, shown[-2000:]
        if select.select([screen], [], [], 0.1)[0]:
            shown += os.read(screen, 65536)
