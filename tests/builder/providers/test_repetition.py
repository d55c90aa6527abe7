import random

import pytest

from builder.providers.repetition import STRICT, RepetitionWatch

WORDS = [
    "the",
    "a",
    "lamp",
    "shop",
    "return",
    "days",
    "退货",
    "期限",
    "order",
    "free",
    ",",
    ".",
    "\n",
    "45",
    "|",
    "--",
]


def watched(text, chance):
    """The text up to where it was stopped, and how much of that is repeats."""
    watch = RepetitionWatch(STRICT)
    position = 0
    while position < len(text) and not watch.surplus:
        size = chance.randint(1, 9)
        watch.feed(text[position : position + size])
        position += size
    return text[:position], watch.surplus


@pytest.mark.parametrize("seed", range(30))
def test_any_loop_is_stopped_and_nothing_before_it_is_lost(seed):
    chance = random.Random(seed)
    start = " ".join(chance.choices(WORDS, k=400))
    loop = " ".join(["again", *chance.choices(WORDS, k=chance.randint(0, 120))])
    assert not watched(start, chance)[1]
    written, surplus = watched(start + loop * 300, chance)
    assert len(written) < len(start) + max(4 * len(loop), 200) + 60
    assert len(start) < len(written) - surplus <= len(start + loop)


def test_a_numbered_list_of_one_item_is_a_loop_and_a_table_is_not():
    chance = random.Random(0)
    assert watched("".join(f"{n}. Ask your manager first.\n" for n in range(1, 40)), chance)[1]
    table = "|" + "---|" * 90 + "".join(f"\n| Lamp {n} | in stock | yes |" for n in range(90))
    assert not watched(table, chance)[1]
