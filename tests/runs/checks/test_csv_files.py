"""Checks as a CSV file: cells of several lines, and the way there and back."""

import random

import pytest
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import SimpleUploadedFile

from builder.gpts.checks import Check
from builder.gpts.models import GPT
from runs.checks import csv_files
from runs.checks.forms import CheckForm, as_texts
from tests.support.factories import publish

PIECES = [
    *("a", "退货", "45", " ", "\n", "\r\n", "\t", " | ", "|", ",", ";", "，", '"', "'", "\\"),
    *("=", "-", "{", "}", "[1]", '{"a": 1}', "none", "User: ", "\nGPT: ", '"a"', '"\\n"', "\u2028"),
]


def random_check(chance):
    def text():
        return "".join(chance.choices(PIECES, k=chance.randint(1, 4)))

    def some(make):
        return [make() for _ in range(chance.randrange(3))]

    def call():
        return {"name": text(), "arguments": dict(some(lambda: (text(), text())))}

    return Check(
        ask=text() + "?",
        answer=text() + ".",
        judge=chance.choice(["", text() + "."]),
        before=some(lambda: {"user": text(), "assistant": text()}),
        contains=some(text),
        lacks=some(text),
        cites=some(text),
        calls=chance.choice([None, some(call)]),
        replies=dict(some(lambda: (text(), chance.choice(["", text(), text()])))),
    )


@pytest.mark.parametrize("seed", range(5))
def test_any_check_comes_back_the_same_from_its_form_and_from_a_file(seed):
    chance = random.Random(seed)
    for check in [random_check(chance) for _ in range(150)]:
        form = CheckForm(as_texts(check), tool_names=["a", "a 45"])
        assert form.is_valid()
        assert form.check == check
        assert csv_files.read(csv_files.write(csv_files.check_rows([check])).encode()) == [check]


def test_checks_are_downloaded_and_uploaded_to_another_gpt(client, owner):
    source = publish(owner, checks=[{"ask": "=1+1\n是多少？", "contains": ["2", "-二"]}])
    target = publish(owner)
    data = client.get(f"/gpts/{source.pk}/checks/csv").content
    assert b"'=1+1" in data
    client.post(f"/gpts/{target.pk}/checks/upload", {"file": SimpleUploadedFile("c.csv", data)})
    assert GPT.objects.get(pk=target.pk).spec.checks == source.spec.checks


@pytest.mark.parametrize(
    ("separator", "line_end", "encoding"),
    [
        (",", "\r\n", "utf-8-sig"),
        (";", "\r\n", "gbk"),
        ("\t", "\r\n", "utf-16"),
        (",", "\r", "utf-8"),
    ],
)
def test_cells_of_several_lines_keep_their_lines(separator, line_end, encoding):
    rows = [
        ["问题", "", "", ""],
        ["问题", "包含", "调用", "回复"],
        [
            '"请翻译这两句话：\n""你好"",  朋友;\n\n再见"',
            '"hello\ngoodbye | friend"',
            '"look up {\n ""id"": ""7 | 8""\n}\nrefund"',
            '"look up Lost\nin the post\nrefund {\n ""ok"": true\n}"',
        ],
    ]
    data = line_end.join(separator.join(row) for row in rows).encode(encoding)
    assert csv_files.read(data) == [
        Check(
            ask='请翻译这两句话：\n"你好",  朋友;\n\n再见',
            contains=["hello", "goodbye", "friend"],
            calls=[{"name": "look up", "arguments": {"id": "7 | 8"}}, "refund"],
            replies={"look up": "Lost\nin the post", "refund": '{\n "ok": true\n}'},
        )
    ]


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b'question,contains\n"A\nB",1\n"C,2\nD,3\n', "Row 3 has a quotation mark"),
        (b'question,calls\n"A\nB",x\nC,x {\n', "Row 3: It calls: Write the arguments"),
        pytest.param(b"question,calls\nA," + b"x | " * 2000, "Row 2: .* 1000 lines", id="long"),
    ],
)
def test_a_wrong_row_is_named_by_its_number_in_the_spreadsheet(data, why):
    with pytest.raises(ValidationError, match=why):
        csv_files.read(data)
