import nbformat
import pytest
from nbclient import NotebookClient

from tests.helpers import ROOT, SAMPLES, long


@pytest.mark.parametrize("name", ["audit-a-team", "tune-a-policy"])
@pytest.mark.parametrize("source", [long("samples"), "store"])
def test_a_notebook_runs_and_plots(cli, home, project, name, source):
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", as_version=4)
    if source == "samples":
        (home / "samples").symlink_to(SAMPLES)
    else:
        cli("import", SAMPLES)
        notebook.cells[1].source = notebook.cells[1].source.replace('"../samples"', "None")
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": project}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 2
    assert [output for output in outputs if output.get("name") == "stderr"] == []
