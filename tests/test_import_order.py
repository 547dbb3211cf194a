"""Imports point one way, lazy ones included."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# A package may import those of later layers, and the top-level modules. The packages of one layer
# are independent.
LAYERS = [
    {"cli"},
    {"api"},
    {"report"},
    {"persistence", "interop"},
    {"io"},
    {"generation", "completion"},
    {"shadowcast", "nang"},
    {"metrics"},
]
ENTRY_POINTS = {"jaxgraphgen", "jaxgraphgen.__main__"}


def find_modules(package):
    paths = (ROOT / package).rglob("*.py")
    names = {path: ".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths}
    return {name.removesuffix(".__init__"): path for path, name in names.items()}


MODULES = find_modules("jaxgraphgen") | find_modules("experiments") | find_modules("benchmarks")


def find_imports(module):
    """Returns the modules of this repository that `module` imports."""
    imported = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{module} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            imported |= {name if name in MODULES else node.module for name in names}
    return imported & MODULES.keys()


def get_layer(module):
    """Returns the module's subpackage, or None for a top-level module, and its layer's index."""
    package = MODULES[module].relative_to(ROOT / "jaxgraphgen").parts[0]
    if package.endswith(".py"):
        return None, len(LAYERS)
    (index,) = (index for index, layer in enumerate(LAYERS) if package in layer)
    return package, index


def test_packages_import_only_lower_layers():
    violations = []
    for module in find_modules("jaxgraphgen").keys() - ENTRY_POINTS:
        package, index = get_layer(module)
        # The command line is a client of the top-level exports.
        exempt = {"jaxgraphgen"} if package == "cli" else set()
        for imported in find_imports(module) - exempt:
            imported_package, imported_index = get_layer(imported)
            is_allowed = imported_package == package or imported_index > index
            if imported in ENTRY_POINTS or not is_allowed:
                violations.append(f"{module} imports {imported}")
    assert not violations


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [("jaxgraphgen", ("experiments", "benchmarks")), ("experiments", ("benchmarks",))],
)
def test_package_does_not_import_its_dependents(package, forbidden):
    imports = {name for module in find_modules(package) for name in find_imports(module)}
    assert imports and not [name for name in imports if name.startswith(forbidden)]


def test_modules_have_no_import_cycles():
    graph = {module: find_imports(module) - {module} for module in MODULES}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(MODULES)


def test_importing_the_package_does_not_import_jax():
    program = (
        "import sys, jaxgraphgen as jgg; jgg.nang, jgg.shadowcast; print('jax' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT).strip() == b"False"
