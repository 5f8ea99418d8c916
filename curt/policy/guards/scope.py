"""The scope guard: where an agent may write."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from curt.actions import globs
from curt.actions.action import Action
from curt.actions.request import Request
from curt.actions.traits import TEMPORARY_FOLDERS
from curt.model.profiles import PROFILES
from curt.model.site import Site
from curt.policy.engine import SOME_OTHER_FILE, Tags
from curt.policy.guards.base import ActionGuard, Setting, words
from curt.policy.verdict import Objection

_PROTECTED = """
    **/.git/** .github/workflows/** .github/actions/** .gitlab-ci.yml .gitlab/ci/** .circleci/**
    .ci/** .buildkite/** .travis.yml .drone.yml .woodpecker.yml .woodpecker/** Jenkinsfile
    azure-pipelines.yml bitbucket-pipelines.yml ~/.local/share/curt/**
"""
_MANIFESTS = """
    package.json package-lock.json yarn.lock pnpm-lock.yaml bun.lock{,b} requirements*.txt
    pyproject.toml setup.{py,cfg} Pipfile{,.lock} poetry.lock uv.lock Cargo.{toml,lock} go.{mod,sum}
    Gemfile{,.lock} composer.{json,lock} pom.xml build.gradle{,.kts}
"""
_WRITABLE = (
    *(f"{folder}/**" for folder in TEMPORARY_FOLDERS),
    *(glob for profile in PROFILES.values() for glob in profile.notes),
)
_AGENTS_CONTROLS = tuple(glob for profile in PROFILES.values() for glob in profile.controls)


class ScopeGuard(ActionGuard):
    DEFAULTS: ClassVar[Mapping[str, Setting]] = {
        "protected": (*words(_PROTECTED), *_AGENTS_CONTROLS),
        "manifests": words(_MANIFESTS),
        "writable": _WRITABLE,
    }
    TAKES_PATHS = True

    def inspect(self, request: Request, tags: Tags) -> Iterator[Objection | None]:
        for position, (action, names) in enumerate(zip(request.actions, tags, strict=True)):
            if SOME_OTHER_FILE in names and ("write" in action.names or action.kind == "command"):
                yield Objection("deny", self.rule, "It may write anywhere.")
            elif "write" in action.names and action.path and action.kind == "file":
                objection = self._judge(action, action.path, request)
                yield objection and objection._replace(position=position)

    def _judge(self, action: Action, named: str, request: Request) -> Objection | None:
        site, path = request.site, action.real or named
        shown = site.shorten(named) + (f" leads to {path}, which" if path != named else "")
        if any(
            self._is_protected(spelling, "delete" in action.names, site)
            for spelling in {named, path}
        ):
            return Objection("deny", self.rule, f"{shown} is protected. Ask the user to change it.")
        if action.source and site.holds(site.project, path):
            return None  # a project's scripts and tasks write their output all over it
        roots = [site.resolve(scope) for scope in self.paths] or [site.project]
        roots += [request.real_path(root) for root in roots]
        if not any(site.holds(root, path) for root in roots):
            if not site.holds(site.project, path) and self._matches("writable", path, site):
                return None
            where = f"the scope ({', '.join(self.paths)})" if self.paths else "the project"
            return Objection("deny", self.rule, f"{shown} is outside {where}. Write only there.")
        name = path.rpartition("/")[2]
        if globs.any_matches(
            tuple(f"**/{glob}" for glob in self.listed("manifests")), f"/{name}", site
        ):
            return Objection("warn", self.rule, f"{shown} is a package manifest.")
        return None

    def _is_protected(self, path: str, is_deleted: bool, site: Site) -> bool:
        """Whether a write to a path touches a protected file.

        Deleting a folder deletes what it holds. A scratch repository's `.git` is not protected.
        """
        curt_files = [site.resolve(name) for name in site.own_files]
        if any(
            site.holds(file, path) or (is_deleted and site.holds(path, file)) for file in curt_files
        ):
            return True
        if not site.holds(site.project, path) and self._matches("writable", path, site):
            return bool(site.usual(path)) and self._matches("protected", path, site)
        anchored = [glob for glob in self.listed("protected") if not glob.startswith("*")]
        folders = [site.resolve(glob.rpartition("/")[0]) for glob in anchored]
        folders += [folder for _, folder in site.moved]
        if is_deleted and any(site.holds(path, folder) for folder in folders):
            return True
        return self._matches("protected", path, site)

    def _matches(self, setting: str, path: str, site: Site) -> bool:
        return globs.any_matches(self.listed(setting), path, site)
