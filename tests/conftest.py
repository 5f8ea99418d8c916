import gc
import itertools
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from curt.recorder.resident import lifecycle
from curt.sources.selection import Selection
from curt.store.store import Store
from tests.helpers import PUBLIC, InProcessCurt

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.register_profile("long", settings.get_profile("seeded"), max_examples=3000)
settings.load_profile("seeded")

HOMES = itertools.count()  # pytest would list all the earlier folders to number a new one


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the exhaustive tests in full")
    parser.addoption("--firefox", action="store_true", help="run the browser tests in Firefox")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: an exhaustive run (make test-long)")
    if config.getoption("--long"):
        settings.load_profile("long")
    gc.set_threshold(50_000)  # as the command does


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--long"):
        config.hook.pytest_deselected(items=[*filter(is_long, items)])
        items[:] = itertools.filterfalse(is_long, items)
    gc.freeze()  # or each full collection would walk through every module and test


def is_long(item):
    return item.get_closest_marker("long") or "public_transcripts" in item.fixturenames


@pytest.fixture
def scale(request):
    """Picks the quick amount of a test, or under --long the full one."""
    return lambda quick, full: full if request.config.getoption("--long") else quick


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test gets a scratch HOME and project, and a bare environment."""
    home = tmp_path_factory.mktemp(f"home{next(HOMES)}", numbered=False).resolve()
    (home / "shop").mkdir()
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    monkeypatch.setenv("CURT_HOME", str(home / "store"))
    monkeypatch.setenv("CURT_SYSTEM_ROOT", str(home / "system"))  # for managed settings
    monkeypatch.chdir(home / "shop")
    yield home
    monkeypatch.setenv("HOME", str(home))
    lifecycle.stop_all()


@pytest.fixture
def project(home):
    return home / "shop"


@pytest.fixture
def store(home):
    return Store(home / "store")


@pytest.fixture
def cli():
    """The installed `curt` command."""
    return InProcessCurt(Path(sys.executable).with_name("curt"))


@pytest.fixture(scope="session")
def public_transcripts(tmp_path_factory):
    """Real sessions that other people published. They are not part of this project."""
    archive = PUBLIC / "transcripts" / "transcripts.tar.xz"
    if not archive.exists():
        pytest.skip("the public transcripts are not beside the checkout")
    folder = tmp_path_factory.mktemp("public")
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="session")
def public_sessions(public_transcripts, tmp_path_factory):
    empty = Store(tmp_path_factory.mktemp("store"))
    return list(Selection([public_transcripts], empty).sessions(lambda problem: None))


@pytest.fixture
def run():
    def run(*command, **options):
        return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout

    return run
