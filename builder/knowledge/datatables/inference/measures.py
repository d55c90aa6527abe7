"""The units that can be converted into one another exactly."""

import re
from collections.abc import Collection

# For each kind, the spellings of its units by their sizes.
KINDS = [
    {
        1: "mg",
        10**3: "g gram grams 克",
        500_000: "斤",
        10**6: "kg kgs Kg Kgs KG KGS kilo kilos kilogram kilograms 公斤 千克",
        10**9: "t tonne tonnes 吨",
    },
    {1: "oz", 16: "lb lbs"},
    {1: "mm", 10: "cm", 10**3: "m 米", 10**6: "km 公里"},
    {1: "ml mL 毫升", 10**3: "l L litre litres liter liters 升"},
    {1: "W", 10**3: "kW", 10**6: "MW"},
    {1: "kWh", 10**3: "MWh"},
    {
        1: "ms",
        10**3: "sec secs",
        60_000: "min mins minute minutes 分钟",
        3_600_000: "h hr hrs hour hours 小时",
    },
]
UNITS = {unit for kind in KINDS for names in kind.values() for unit in names.split()}
# As in "Weight (kg)", "Weight in kg" and "weight_kg".
LAST_WORD = re.compile(r"(?:^|[ _/(（\[])([^\W_]+)[)）\]]?$")


def unit_in(name: str) -> str:
    """The unit with which a column's name ends, if it has one."""
    match = LAST_WORD.search(name)
    return match[1] if match and match[1] in UNITS else ""


def factors(units: Collection[str], target: str) -> dict[str, float]:
    """How many of a target, or else of the smallest, make each of some units.

    Empty unless they differ and are of one kind.
    """
    needed = {*units, target} - {""}
    for kind in KINDS:
        sizes = {unit: size for size, names in kind.items() for unit in names.split()}
        if len(needed) > 1 and needed <= sizes.keys():
            base = sizes[target] if target else min(sizes[unit] for unit in units)
            return {unit: sizes[unit] / base for unit in units}
    return {}
