"""`curt view` as a real process."""

import http.client
import signal
from subprocess import PIPE, Popen
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest

from tests.browser import browser, page, screen  # noqa: F401


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str


class Viewer:
    def __init__(self, process):
        self.process = process
        self.address = process.stdout.readline().strip()
        assert self.address, process.stderr.read()
        parts = urlsplit(self.address)
        self.port, self.token = parts.port, parts.path.split("/")[1]
        self.root = f"http://{parts.netloc}/{self.token}/"

    def send(self, path, method="GET", headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, path, headers=headers or {})
        with connection.getresponse() as response:
            return Answer(response.status, response.headers, response.read().decode())

    def get(self, name="", has="none"):
        """As an open page asks, which waits for the whole answer."""
        return self.send(f"/{self.token}/{name}", headers={"Curt-Version": has})

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self.process.communicate(timeout=30)[1]


@pytest.fixture
def view(cli):
    started = []

    def start(*arguments, opens=False):
        argv = [cli.program, "view", *map(str, arguments), *([] if opens else ["--no-open"])]
        started.append(Popen(argv, stdout=PIPE, stderr=PIPE, text=True))
        return Viewer(started[-1])

    yield start
    for process in started:
        if process.returncode is None:
            process.kill()
            assert "Traceback" not in process.communicate()[1]
