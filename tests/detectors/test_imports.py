"""Imports between the folders go one way, and reach only the library's public names."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter

import physaug_cuda
import physaug_cuda.io
from tests.conftest import REPOSITORY


def imports():
    """Each as the importing folder, the module and a name from it."""
    for path in (REPOSITORY / "detectors").glob("*/**/*.py"):
        folder = path.relative_to(REPOSITORY).parts[1]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from ((folder, node.module, x.name) for x in node.names)


def test_no_folders_import_each_other():
    needs = defaultdict(set)
    for folder, module, _ in imports():
        if module.startswith("detectors."):
            needs[folder] |= {module.split(".")[1]} - {folder}
    order = list(TopologicalSorter(needs).static_order())
    assert (order[0], order[-1]) == ("files", "cli")


def test_only_public_names_of_the_library_are_used():
    public = {(x.__name__, name) for x in (physaug_cuda, physaug_cuda.io) for name in x.__all__}
    used = {(module, name) for _, module, name in imports() if module.startswith("physaug_cuda")}
    assert set() < used <= public
