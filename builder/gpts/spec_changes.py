"""One spec written as its differences from another, so that neither is stored twice."""

from typing import Any

Values = dict[str, Any]


def between(base: Values, new: Values) -> Values:
    """The fields to `set`, and the texts and lists to `extend`. It is empty if nothing differs."""
    changes: Values = {}
    for name, value in new.items():
        old = base.get(name)
        if name in base and value == old:
            continue
        if old and isinstance(value, str | list) and value[: len(old)] == old:
            changes.setdefault("extend", {})[name] = value[len(old) :]
        else:
            changes.setdefault("set", {})[name] = value
    return changes


def applied(base: Values, changes: Values) -> Values:
    extended = {name: base[name] + more for name, more in changes.get("extend", {}).items()}
    return {**base, **changes.get("set", {}), **extended}
