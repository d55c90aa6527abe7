"""The rules for how the code is laid out."""

import ast

from tests.support.processes import ROOT


def imports_under(folder):
    """Each Python file in a folder, paired with the dotted name of each thing that it imports."""
    pairs = []
    for path in sorted((ROOT / folder).rglob("*.py")):
        file = path.relative_to(ROOT).as_posix()
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                pairs += [(file, alias.name) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                pairs += [(file, f"{node.module or ''}.{alias.name}") for alias in node.names]
    return pairs


def test_no_test_imports_a_test_module_or_a_conftest():
    wrong = [
        (file, name)
        for file, name in imports_under("tests")
        if any(part.startswith("test_") or part == "conftest" for part in name.split("."))
    ]
    assert not wrong, "Move what tests share to tests/support/, or to a conftest as a fixture."


def test_no_test_imports_a_benchmark():
    wrong = [(file, name) for file, name in imports_under("tests") if name.split(".")[0] == "bench"]
    assert not wrong, "Move what tests and benchmarks share to tests/support/."


def test_the_benchmarks_import_no_test_tools():
    """`make bench` installs only requirements.txt."""
    shared = {f"tests.support.{name}" for name in ("launcher", "processes", "services", "standin")}
    shared_files = {f"{module.replace('.', '/')}.py" for module in shared}
    pairs = imports_under("bench")
    pairs += [(file, name) for file, name in imports_under("tests/support") if file in shared_files]
    wrong = [
        (file, name)
        for file, name in pairs
        if name.startswith(("tests.", "pytest", "playwright"))
        and not name.startswith(tuple(shared))
    ]
    assert not wrong
