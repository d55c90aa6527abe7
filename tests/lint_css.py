"""Lints the stylesheets for mistakes that a browser skips in silence. `make lint` runs it."""

import re
import sys
from pathlib import Path

import tinycss2

SHEETS = Path(__file__).resolve().parent.parent / "static" / "css"


def parse(source):
    return tinycss2.parse_blocks_contents(source, skip_comments=True, skip_whitespace=True)


def problems(nodes, variables, in_rule=False):
    """Each mistake in these rules or declarations, as its node and a message."""
    declared = set()
    for node in nodes:
        if node.type == "error":
            yield node, node.message
        elif node.type == "declaration":
            if node.lower_name in declared:
                yield node, f"{node.name} is set twice"
            declared.add(node.lower_name)
            yield from value_problems(node, variables)
        elif in_rule:
            yield node, "a rule inside a rule: is a closing brace missing?"
        elif node.content is not None:
            yield from problems(parse(node.content), variables, node.type == "qualified-rule")


def value_problems(declaration, variables):
    value = tinycss2.serialize(declaration.value)
    if not value.strip():
        yield declaration, f"{declaration.name} has no value"
    if ":" in declaration.value:
        yield declaration, f"a semicolon is missing after {declaration.name}"
    for name in re.findall(r"var\((--[\w-]+)\)", value):
        if name not in variables:
            yield declaration, f"{name} is not defined"


def main():
    sheets = {path: path.read_text("utf-8") for path in sorted(SHEETS.glob("*.css"))}
    variables = set(re.findall(r"(--[\w-]+):", "".join(sheets.values())))
    found = [
        f"{path}:{node.source_line}: {message}"
        for path, source in sheets.items()
        for node, message in problems(parse(source), variables)
    ]
    if found:
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
