"""Print the figures of docs/performance.md: `make bench`."""

import compileall
from pathlib import Path
from tempfile import TemporaryDirectory

import hook

ROOT = Path(__file__).parents[1]

if __name__ == "__main__":
    for package in ("curt", "cli"):  # as an installer does
        compileall.compile_dir(ROOT / package, quiet=1)
    print("| Work | Time | Baseline | Its time | Ratio |\n|---|--:|---|--:|--:|")
    with TemporaryDirectory() as home:
        hook.measure(Path(home))
