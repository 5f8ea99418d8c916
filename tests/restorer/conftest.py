import pytest

from tests.recorder.repositories import repository
from tests.restorer.agent import Agent


@pytest.fixture
def agent(project, store):
    return Agent(repository(project), store)


@pytest.fixture
def restore(cli):
    """Undoes a call of the session `s1`, without a question."""
    return lambda n, *words, **options: cli(
        "restore", "s1", "--call", n, *words, "--yes", **options
    )
