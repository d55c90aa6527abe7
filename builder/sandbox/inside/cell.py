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
    tree = ast.parse(code, name)
    last = tree.body[-1] if tree.body else None
    expression = last.value if isinstance(last, ast.Expr) else None
    exec(compile(ast.Module(tree.body[: -1 if expression else None], []), name, "exec"), variables)
    if (
        expression
        and (value := eval(compile(ast.Expression(expression), name, "eval"), variables))
        is not None
    ):
        print(repr(value))


def call(body: str, name: str, arguments: dict[str, Any]) -> None:
    """Runs the body of a function, and prints what it returns."""
    module: Any = ast.parse(f"def function({', '.join(arguments)}): pass")
    module.body[0].body = ast.parse(body, name).body or module.body[0].body
    variables: dict[str, Any] = {}
    exec(compile(module, name, "exec"), variables)
    if (value := variables["function"](*arguments.values())) is not None:
        print(
            value
            if isinstance(value, str)
            else json.dumps(value, ensure_ascii=False, default=_plain)
        )


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _renew_streams(output: int) -> None:
    """Code may wrap or replace them, and what it put there closes them when it is dropped."""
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
        vars(sys).update({name: stream, f"__{name}__": stream})


def _obey(order: dict[str, Any], name: str, variables: dict[str, Any], output: int) -> bool:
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
        report = traceback.TracebackException.from_exception(error)
        own = [frame for frame in report.stack if frame.filename.startswith("<cell")]
        # A library's frames are many, and say little to whoever called it.
        report.stack, report.__context__, report.__cause__ = (
            traceback.StackSummary.from_list(own[-10:]),
            None,
            None,
        )
        print("".join(report.format()), end="")
        return False
    return True


def main() -> None:
    orders, output = os.fdopen(os.dup(0), "rb"), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    setup = json.loads(orders.readline())
    figures.install()
    warnings.simplefilter("ignore", DeprecationWarning)
    mimetypes.knownfiles.clear()
    sys.path[:] = [*setup["path"], ""]
    jail.enter(setup)
    # Pickling looks for what the code defines in this module.
    sys.modules["__main__"] = notebook = ModuleType("__main__")
    for number, line in enumerate(orders, 1):
        order = json.loads(line)
        succeeded = _obey(order, f"<cell {number}>", vars(notebook), output)
        os.write(output, f"{order['mark']}{succeeded:d}".encode())
