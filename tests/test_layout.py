"""The rules for how the code is laid out."""

import ast
import re
import tomllib
from collections import defaultdict
from importlib.metadata import packages_distributions

from tests.support.processes import ROOT

PACKAGES = ("builder", "gptsmith", "runs")
SQL = re.compile(r"\b(SELECT |INSERT INTO |UPDATE \S+ SET |DELETE FROM |PRAGMA |BEGIN [A-Z])")


def source_files():
    """The name and the syntax tree of each Python file of the product, apart from migrations."""
    for package in PACKAGES:
        for path in sorted((ROOT / package).rglob("*.py")):
            if "migrations" not in path.parts:
                yield path.relative_to(ROOT).as_posix(), ast.parse(path.read_bytes())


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


def test_every_package_that_the_product_imports_is_declared():
    def plain(name):
        return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = set(map(plain, project["dependencies"]))
    distributions = packages_distributions()
    imported = {name.split(".")[0] for package in PACKAGES for _, name in imports_under(package)}
    from_packages = imported & distributions.keys() - set(PACKAGES)
    undeclared = [
        name for name in from_packages if declared.isdisjoint(map(plain, distributions[name]))
    ]
    # Only mypy follows this import.
    assert undeclared == ["django_stubs_ext"]


def test_a_class_name_means_one_thing():
    files_by_name = defaultdict(list)
    for file, tree in source_files():
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                files_by_name[node.name].append(file)
    repeated = {name for name, files in files_by_name.items() if len(files) > 1}
    # Django finds these two by their names.
    assert repeated == {"Command", "DatabaseWrapper"}


def test_hand_written_sql_stays_in_five_files():
    """These other files are about the SQL that models write, which never meets our database."""
    of_models = ("builder/knowledge/datatables/", "runs/tools/builtin/tables.py")
    with_sql = {
        file
        for file, tree in source_files()
        if not file.startswith(of_models)
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and SQL.search(node.value)
    }
    assert with_sql == {
        "builder/accounts/queries.py",
        "builder/knowledge/queries.py",
        "builder/lib/sql.py",
        "gptsmith/backups/queries.py",
        "gptsmith/environment.py",
    }


def test_few_template_lines_are_long():
    templates = (ROOT / "templates").rglob("*.html")
    lines = [line for path in templates for line in path.read_text().splitlines()]
    assert sum(len(line) > 120 for line in lines) <= 0.05 * len(lines)


def test_a_docstrings_first_line_stands_alone():
    documented = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
    running_on = []
    for file, tree in source_files():
        for node in ast.walk(tree):
            lines = (
                (ast.get_docstring(node) or "").splitlines() if isinstance(node, documented) else []
            )
            if len(lines) > 1 and lines[1]:
                running_on.append((file, lines[0]))
    assert not running_on


def test_the_files_that_the_docs_name_exist():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    missing = []
    for page in pages:
        prose = re.sub(r"(?s)```.*?```", "", page.read_text())
        for path in re.findall(
            r"`((?:builder|gptsmith|runs|static|templates|tests)/[\w/.]*)`", prose
        ):
            if not (ROOT / path).exists():
                missing.append((page.name, path))
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
            if not (page.parent / link).exists():
                missing.append((page.name, link))
    assert not missing
