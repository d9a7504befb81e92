"""Imports go one way, and what is built on the library uses only its public names."""

import ast
import graphlib
import subprocess
import sys

import pytest

import physaug_cuda
from tests.conftest import REPOSITORY

BUILT_ON_THE_LIBRARY = ["physaug_cuda/integrations", "physaug_cuda/cli", "detectors", "benchmarks"]
PUBLIC = {*physaug_cuda.__all__, "__version__", "__file__", "io", "integrations"}
HOMES = {
    ("physaug_cuda", name): ("physaug_cuda", *module.split("."))
    for module, names in physaug_cuda._MODULES.items()
    for name in names
}


def modules_in(folder):
    for path in sorted((REPOSITORY / folder).rglob("*.py")):
        parts = path.relative_to(REPOSITORY).with_suffix("").parts
        yield parts, ast.parse(path.read_text(encoding="utf-8"))


def names_used(tree):
    """Each dotted name that is imported, or taken from the imported package, as a tuple."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            yield from ((*node.module.split("."), alias.name) for alias in node.names)
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "physaug_cuda":
            yield "physaug_cuda", node.attr


def test_no_two_modules_or_folders_import_each_other():
    graphs = {}  # for each folder, what each of its own members imports of the others
    for module, tree in modules_in("physaug_cuda"):
        if module == ("physaug_cuda", "__init__"):  # it only hands on names
            continue
        for name in names_used(tree):
            name = HOMES.get(name[:2], name)
            pairs = enumerate(zip(module, name, strict=False))
            fork = next((index for index, (ours, theirs) in pairs if ours != theirs), 0)
            if fork:
                graph = graphs.setdefault(module[:fork], {})
                graph.setdefault(module[fork], set()).add(name[fork])
    assert len(graphs) > 5
    for graph in graphs.values():
        graphlib.TopologicalSorter(graph).prepare()


def test_the_library_imports_nothing_that_is_built_on_it():
    for module, tree in modules_in("physaug_cuda"):
        assert not {name[0] for name in names_used(tree)} & {"detectors", "benchmarks"}, module


@pytest.mark.parametrize("folder", BUILT_ON_THE_LIBRARY)
def test_only_public_names_are_used(folder):
    own = tuple(folder.split("/"))
    for module, tree in modules_in(folder):
        for name in names_used(tree):
            if name[0] == "physaug_cuda" and len(name) > 1 and name[: len(own)] != own:
                assert name[1] in PUBLIC, (module, name)
                assert not any(part.startswith("_") for part in name[2:]), (module, name)


def test_the_file_helpers_import_neither_torch_nor_the_rest_of_the_library():
    script = "import sys, physaug_cuda.io; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=REPOSITORY, text=True)
    roots = {tuple(name.split(".")[:2]) for name in loaded.split()}
    assert {x for x in roots if x[0] in ("torch", "physaug_cuda", "_physaug_numpy")} == {
        ("physaug_cuda",),
        ("physaug_cuda", "io"),
    }


def test_the_library_needs_nothing_of_the_commands():
    script = "import sys; sys.modules['tqdm'] = None; from physaug_cuda import *"
    subprocess.run([sys.executable, "-c", script], cwd=REPOSITORY, check=True)


def test_the_loops_and_kernels_know_neither_torch_nor_any_effect_but_physaug():
    allowed = {"math": ["math/"], "effects": ["math/", "effects/"]}
    shared = ["math/", "jobs.h", "effects/physaug.h"]
    allowed |= {"cpu": ["cpu/", *shared], "cuda": ["cuda/", *shared]}
    for folder, prefixes in allowed.items():
        for path in (REPOSITORY / "csrc" / folder).iterdir():
            lines = path.read_text(encoding="utf-8").splitlines()
            for header in [line.split()[1] for line in lines if line.startswith("#include")]:
                is_own = header.startswith('"')
                assert header[1:].startswith(tuple(prefixes)) if is_own else "torch" not in header
