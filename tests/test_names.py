"""One word for each thing."""

import ast
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_no_class_name_means_two_things():
    files = [*ROOT.glob("curt/**/*.py"), *ROOT.glob("cli/**/*.py")]
    modules = (ast.parse(file.read_text()) for file in files)
    names = Counter(node.name for m in modules for node in m.body if isinstance(node, ast.ClassDef))
    assert len(names) > 100
    assert [name for name, times in names.items() if times > 1] == []
