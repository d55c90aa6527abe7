"""A file's title is told from the other things that a file can start with."""

import pytest

from builder.knowledge import titles
from builder.knowledge.models import Passage


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("Aurora kettle K300\n\nBoil water.", "Aurora kettle K300"),
        ("Aurora kettle K300\nBoil water.", "Aurora kettle K300"),
        ("WATCH D\nUSER GUIDE", "WATCH D USER GUIDE"),
        ("March 9, 2023\n\n- 1 -\n\nKestrel Lamps Ltd.\n\nSales rose.", "Kestrel Lamps Ltd."),
        ("极光电水壶说明书\n\n请勿浸入水中。", "极光电水壶说明书"),
        ("Draining the tank\nFirst switch off the pump and close\nthe valve.", "Draining the tank"),
        ("Boil water.\n\nCleaning", ""),
        ("The kettle that you have bought will boil a litre of cold water in\ntwo minutes.", ""),
        ("本产品适用于家庭，请勿在户外\n使用。", ""),
        ("Dear Ann,\n\nIt broke.", ""),
        ("# Kettle\n\nBoil water.", ""),
        ("| Item | Price |\n| Lamp | 2 |", ""),
        ('{\n"a": 1}', ""),
    ],
)
def test_the_title_that_a_file_starts_with(text, title):
    assert titles.title_in(Passage(text=text)) == title
