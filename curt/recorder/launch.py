"""How the hook starts Python, so that it runs none of the project's code and keeps no API key."""

import os
import sys
from functools import cache

_LOCATING = (
    "HOME",
    "PATH",
    "CURT_HOME",
    "CURT_RUN_FOLDER",
    "XDG_DATA_HOME",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
)
# What the hook's observer reads besides. A worker is sent them with each call, and keeps none.
_OBSERVED = (
    "KUBECONFIG HELM_KUBECONTEXT DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG TF_WORKSPACE TF_DATA_DIR"
    " AWS_PROFILE AWS_CONFIG_FILE AWS_ENDPOINT_URL AZURE_CONFIG_DIR FLY_APP npm_config_registry"
    " CLOUDSDK_CONFIG CLOUDSDK_CORE_PROJECT CLOUDSDK_ACTIVE_CONFIG_NAME APP_ENV RAILS_ENV PGHOST"
    " DATABASE_URL DIRECT_URL TEST_DATABASE_URL POSTGRES_URL MONGODB_URI REDIS_URL"
    " DB_URL DB_HOST DB_NAME DB_DATABASE"
)
_NEEDED_TO_START = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "CURT_RESIDENT_IDLE")


def python_module(name: str) -> list[str]:
    """The words that run a module of this curt. -E ignores PYTHONPATH, and -P the folder."""
    return [sys.executable, "-E", "-P", "-X", "utf8", "-m", name]


def launcher() -> list[str]:
    """The words that start this very curt, whatever the PATH."""
    return python_module("curt_cli")


def managed_launcher() -> list[str]:
    """The same for an administrator's entry. -I also ignores the user's own packages."""
    return [sys.executable, "-I", "-X", "utf8", "-m", "curt_cli"]


@cache
def locating_variables() -> tuple[str, ...]:
    """The variables that locate the project, the store, and the settings of the agents and git."""
    from curt.model.profiles import PROFILES, PROJECT_VARIABLES  # a worker's client does without

    folders = (profile.folder_variable for profile in PROFILES.values())
    others = (name for profile in PROFILES.values() for name in profile.other_variables)
    return tuple(dict.fromkeys([*_LOCATING, *PROJECT_VARIABLES, *filter(None, folders), *others]))


def hook_variables() -> tuple[str, ...]:
    """All the variables that the hook goes by, whether or not a worker does its work."""
    return (*locating_variables(), *_OBSERVED.split())


def background_environment() -> dict[str, str]:
    """The environment of a process that outlives the hook which started it."""
    names = (*locating_variables(), *_NEEDED_TO_START)
    return {name: os.environ[name] for name in names if name in os.environ}
