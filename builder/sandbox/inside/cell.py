"""Runs one piece of code after another, as a notebook would.

Orders come as JSON lines. All that is printed goes back, and then the order's mark and 0 or 1.
"""

import ast
import io
import json
import linecache
import mimetypes
import os
import sys
import traceback
import warnings
from contextlib import suppress
from types import ModuleType
from typing import Any

from builder.sandbox.inside import figures, jail


def run(code: str, name: str, variables: dict[str, Any]) -> None:
    """Runs a cell, and prints the value of its last line if that is an expression."""
    statements = ast.parse(code, name).body
    last = statements[-1] if statements else None
    if not isinstance(last, ast.Expr):
        exec(compile(ast.Module(statements, []), name, "exec"), variables)
        return
    exec(compile(ast.Module(statements[:-1], []), name, "exec"), variables)
    value = eval(compile(ast.Expression(last.value), name, "eval"), variables)
    if value is not None:
        print(repr(value))


def call(body: str, name: str, arguments: dict[str, Any]) -> None:
    """Runs the body of a function, and prints what it returns."""
    module: Any = ast.parse(f"def function({', '.join(arguments)}): pass")
    [definition] = module.body
    definition.body = ast.parse(body, name).body or definition.body
    variables: dict[str, Any] = {}
    exec(compile(module, name, "exec"), variables)
    value = variables["function"](*arguments.values())
    if isinstance(value, str):
        print(value)
    elif value is not None:
        print(json.dumps(value, ensure_ascii=False, default=_to_json))


def _to_json(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    return str(value)


def _renew_streams(output: int) -> None:
    """Makes `sys.stdout` and `sys.stderr` anew.

    Code may wrap or replace them, and what it put there closes them when it is dropped.
    """
    for descriptor, name, errors in (
        (1, "stdout", "surrogateescape"),
        (2, "stderr", "backslashreplace"),
    ):
        with suppress(Exception):
            getattr(sys, name).flush()
        setattr(sys, name, None)
        os.dup2(output, descriptor)
        raw = io.FileIO(descriptor, "w", closefd=False)
        stream = io.TextIOWrapper(raw, "utf-8", errors, write_through=True)
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def _execute(order: dict[str, Any], name: str, variables: dict[str, Any], output: int) -> bool:
    """Runs an order's code, and says whether it succeeded."""
    code = order["code"]
    linecache.cache[name] = (len(code), None, code.splitlines(True), name)
    try:
        try:
            if order["arguments"] is None:
                run(code, name, variables)
            else:
                call(code, name, order["arguments"])
        finally:
            _renew_streams(output)
            figures.show()
    except SystemExit as error:
        return not error.code
    except BaseException as error:
        _print_traceback(error)
        return False
    return True


def _print_traceback(error: BaseException) -> None:
    report = traceback.TracebackException.from_exception(error)
    # A library's frames are many, and say little to whoever called it.
    cell_frames = [frame for frame in report.stack if frame.filename.startswith("<cell")]
    report.stack = traceback.StackSummary.from_list(cell_frames[-10:])
    report.__context__ = None
    report.__cause__ = None
    print("".join(report.format()), end="")


def main() -> None:
    orders = os.fdopen(os.dup(0), "rb")
    output = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    setup = json.loads(orders.readline())
    figures.install()
    warnings.simplefilter("ignore", DeprecationWarning)
    mimetypes.knownfiles.clear()
    sys.path[:] = [*setup["path"], ""]
    jail.enter(setup)
    # Pickling looks for what the code defines in this module.
    notebook = ModuleType("__main__")
    sys.modules["__main__"] = notebook
    for number, line in enumerate(orders, 1):
        order = json.loads(line)
        succeeded = _execute(order, f"<cell {number}>", notebook.__dict__, output)
        os.write(output, f"{order['mark']}{succeeded:d}".encode())
