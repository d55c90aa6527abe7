import csv
import io
import random
import re

import pytest

from builder.knowledge import tables
from builder.knowledge.parts import FileToRead
from builder.knowledge.readers import delimited
from builder.knowledge.table_detection import MERGED, TableRow, side_by_side
from builder.lib.text import tokens


def words(text):
    return set(re.findall(r"w\d+x", text))


@pytest.mark.parametrize("seed", range(60))
def test_no_layout_loses_a_cell(seed):
    chance, count = random.Random(seed), iter(range(10**6))

    def cell():
        long = " ".join(f"w{next(count)}x" for _ in range(chance.choice([1, 1, 1, 1, 20, 200])))
        return chance.choice(["", "", "12", MERGED, long, long, f"a|{long}"])

    rows = [
        TableRow(number, [cell() for _ in range(chance.choice([0, 1, 4, 4, 4, 6]))])
        for number in range(1, chance.randint(1, 25))
    ]
    found = [part.text for table in side_by_side(rows) for part in tables.sheet(table)]
    assert words(" ".join(found)) == words(str(rows))
    as_document = tables.passages(tables.markdown([row.cells for row in rows]))
    assert words(" ".join(as_document)) == words(str(rows))
    assert all(tokens(passage) <= 365 for passage in as_document)
    assert all(MERGED not in passage for passage in as_document)


@pytest.mark.parametrize("seed", range(40))
def test_a_value_is_never_parted_from_its_header(seed):
    chance = random.Random(seed)
    rows = [[f"key{n}", "灯 " * chance.choice([1, 5, 400]) + f"w{n}x"] for n in range(30)]
    text = "# Prices\n\n" + tables.markdown([["Item", "Remark"], *rows]) + "\n\nThe end."
    *passages, end = tables.passages(text, chance.randint(80, 320))
    assert end == "The end."
    assert passages[0].startswith("# Prices\n\n")
    for passage in passages:
        for number in re.findall(r"w(\d+)x", passage):
            assert "Remark" in passage
            assert f"key{number}" in passage


@pytest.mark.parametrize("seed", range(40))
def test_what_a_spreadsheet_exports_comes_back(seed, tmp_path):
    chance = random.Random(seed)
    values = ["1,5", "a;b", 'say "hi"', "台灯", "7", "plain words"]
    rows = [["id", "b", "c"], *([str(n), *chance.choices(values, k=2)] for n in range(9))]
    quoting = chance.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    csv.writer(out := io.StringIO(), delimiter=chance.choice(",;\t|"), quoting=quoting).writerows(
        rows
    )
    (tmp_path / "a").write_bytes(out.getvalue().encode())
    [part] = delimited.read(FileToRead(tmp_path / "a", ".csv"))
    assert part.text == "\n".join(map(tables.line, rows))
