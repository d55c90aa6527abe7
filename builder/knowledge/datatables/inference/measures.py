"""The units that can be converted into one another exactly."""

from collections.abc import Collection

# For each kind, the spellings of its units by their sizes.
KINDS = [
    {
        1: "mg",
        10**3: "g 克",
        500_000: "斤",
        10**6: "kg kgs Kg KG 公斤 千克",
        10**9: "t tonne tonnes 吨",
    },
    {1: "oz", 16: "lb lbs"},
    {1: "mm", 10: "cm", 10**3: "m 米", 10**6: "km 公里"},
    {1: "ml mL 毫升", 10**3: "l L 升"},
    {1: "W", 10**3: "kW", 10**6: "MW"},
    {1: "kWh", 10**3: "MWh"},
    {
        1: "ms",
        10**3: "sec secs",
        60_000: "min mins minute minutes 分钟",
        3_600_000: "h hr hrs hour hours 小时",
    },
]


def factors(units: Collection[str]) -> dict[str, int]:
    """How many of the smallest of some units make each. Empty unless they are of one kind."""
    for kind in KINDS:
        sizes = {unit: size for size, names in kind.items() for unit in names.split()}
        if len(units) > 1 and all(unit in sizes for unit in units):
            smallest = min(sizes[unit] for unit in units)
            return {unit: sizes[unit] // smallest for unit in units}
    return {}
