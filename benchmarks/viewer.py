"""`curt view` in Chromium: its first screen, and the replay of a policy that has been saved."""

import os
import shutil
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import NamedTuple

import made_up
import psutil
from playwright.sync_api import Browser, Page, sync_playwright
from timing import CURT, command, compare, environment, heading, watch

LARGE, SMALL = 10_000, 200
ROUNDS = 9
_ROWS = ".sessions > li, .call"
_SHOWS_RULE = "rule => document.getElementById('rules').textContent.includes(rule)"
_AFTER_A_FRAME = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


class Subject(NamedTuple):
    home: Path
    page: str


def view(home: Path) -> None:
    heading("First screen of `curt view`", "Time", "Baseline", "Its time", "Ratio", "Target")
    with _chromium(home) as browser:
        for noun, make in (("sessions", _store), ("calls in a session", _session)):
            subjects = [make(home / f"{make.__name__}{size}", size) for size in (LARGE, SMALL)]
            rounds = [[_times(browser, each) for each in subjects] for _ in range(ROUNDS)]
            for index, moment in enumerate(("from the command's start", "opened again")):
                large, small = (
                    statistics.median(times[index] for times in own)
                    for own in zip(*rounds, strict=True)
                )
                compare(f"{LARGE:,} {noun}, {moment}", large, f"{SMALL}", small, 2)


def saving(home: Path, transcripts: Path) -> None:
    """Each round changes a rule, waits for the open page to show it, and runs the command."""
    heading("Replay after a save", "Time", "Baseline", "Its time", "Ratio", "Target")
    watch(home, "import", transcripts)
    policy = home / "team.pr"
    policy.write_text("include recommended\n")
    replay = command(home, CURT, "replay", "--rules", policy)
    argv = [CURT, "view", "--no-open", "--rules", str(policy)]
    rounds = []
    with (
        _chromium(home) as browser,
        psutil.Popen(argv, env=environment(home), stdout=PIPE, stderr=DEVNULL, text=True) as viewer,
    ):
        try:
            page = browser.new_page()
            page.goto(viewer.stdout.readline().strip())
            page.wait_for_selector("#rules", state="attached", timeout=120_000)
            for number in range(100, 100 + ROUNDS):
                rule = f"limit Edit to {number} per session"
                start, cpu = time.perf_counter(), sum(viewer.cpu_times()[:4])
                policy.write_text(f"include recommended\n{rule}\n")
                page.wait_for_function(_SHOWS_RULE, arg=rule, timeout=120_000)
                page.evaluate(_AFTER_A_FRAME)
                seen = time.perf_counter() - start, sum(viewer.cpu_times()[:4]) - cpu
                start, cpu = time.perf_counter(), sum(os.times()[2:4])
                replay()
                rounds.append((*seen, time.perf_counter() - start, sum(os.times()[2:4]) - cpu))
        finally:
            viewer.terminate()
    wall, cpu, its_wall, its_cpu = map(statistics.median, zip(*rounds, strict=True))
    compare("Until the page shows it", wall, "`curt replay`", its_wall, 0.5)
    compare("The viewer's CPU time", cpu, "`curt replay`", its_cpu, 0.5)


@contextmanager
def _chromium(home: Path) -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), env={"HOME": str(home), "PATH": "/usr/bin"}
        )


def _store(home: Path, sessions: int) -> Subject:
    for seed in range(sessions):
        made_up.transcript(home / "history", seed, 3)
    watch(home, "import", "history")
    return Subject(home, "")


def _session(home: Path, calls: int) -> Subject:
    id = made_up.transcript(home / "history", 0, calls).stem
    watch(home, "import", "history")
    return Subject(home, f"session?id={id}")


def _times(browser: Browser, subject: Subject) -> tuple[float, float]:
    """Seconds from the command's start, and for another visit once the viewer is idle."""
    argv, env = [CURT, "view", "--no-open"], environment(subject.home)
    with browser.new_page() as page:
        start = time.perf_counter()
        with Popen(argv, env=env, stdout=PIPE, stderr=DEVNULL, text=True) as viewer:
            try:
                address = viewer.stdout.readline().strip() + subject.page
                first = _first_screen(page, address) - start
                page.wait_for_selector('body:not([data-version=""])', timeout=120_000)
                page.goto("about:blank")
                start = time.perf_counter()
                return first, _first_screen(page, address) - start
            finally:
                viewer.terminate()


def _first_screen(page: Page, address: str) -> float:
    """The moment at which rows have been painted."""
    page.goto(address, wait_until="domcontentloaded")
    page.evaluate(_AFTER_A_FRAME)
    painted = time.perf_counter()
    assert page.locator(_ROWS).count() >= 50
    return painted
