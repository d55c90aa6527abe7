"""One spec written as its differences from another, so that neither is stored twice."""

from typing import Any

SpecValues = dict[str, Any]


def between(base: SpecValues, new: SpecValues) -> SpecValues:
    """The fields to `set`, and the texts and lists to `extend`. Empty if nothing differs."""
    changes: SpecValues = {}
    for name, value in new.items():
        old = base.get(name)
        if name in base and value == old:
            continue
        if old and isinstance(value, str | list) and value[: len(old)] == old:
            changes.setdefault("extend", {})[name] = value[len(old) :]
        else:
            changes.setdefault("set", {})[name] = value
    return changes


def applied(base: SpecValues, changes: SpecValues) -> SpecValues:
    """The spec that `between` was given, from its base and its changes."""
    extended = {name: base[name] + more for name, more in changes.get("extend", {}).items()}
    return {**base, **changes.get("set", {}), **extended}
