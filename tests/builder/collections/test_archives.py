"""Zips, as people make them."""

import struct
import zipfile

import pytest
from django.db import connection

from builder.collections import archives
from tests.support.collection_page import zipped


def with_record_field(packed, offset, value, count=1):
    """An archive with one field changed in the first records of its directory."""
    changed = bytearray(packed)
    start = -1
    for _ in range(count):
        start = changed.index(b"PK\x01\x02", start + 1)
        changed[start + offset : start + offset + len(value)] = value
    return bytes(changed)


def test_a_zip_and_its_folder_give_the_same_paths(handbook):
    files = {"book/hr/leave.txt": "Leave", "book/pay.txt": "Pay"}
    assert set(handbook.upload({"2027.ZIP": zipped({"book/": "", **files})}).values()) == {"added"}
    assert set(handbook.upload(files).values()) == {"unchanged"}


def test_what_systems_leave_in_a_folder_is_left_out(handbook):
    left = ["__MACOSX/._a.txt", "b/.DS_Store", "b/Thumbs.db", "b/~$a.docx", ".git/config"]
    outcomes = handbook.upload({"a.zip": zipped(dict.fromkeys([*left, "./a.txt"], "Text"))})
    assert outcomes == dict.fromkeys(left, "skipped") | {"a.txt": "added"}


def test_backslashes_part_folders(handbook):
    assert handbook.upload({"a.zip": zipped({"hr\\": "", "hr\\a.txt": "A"})}) == {
        "hr/a.txt": "added"
    }


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("gbk", ["员工手册/请假.txt", "合同.txt"]),
        # The second byte of 表 is a backslash.
        ("cp932", ["就業規則/休暇.txt", "予定表.txt"]),
        ("cp950", ["員工手冊.txt"]),
        ("cp949", ["휴가 규정.txt"]),
        ("cp866", ["Отпуск.txt"]),
        ("cp850", ["Bücher/Größe.txt"]),
        ("utf-8", ["résumé.txt", "请假.txt"]),
    ],
)
def test_names_with_no_stated_encoding_are_read(handbook, encoding, names):
    packed = zipped({name.encode(encoding): "Text" for name in names})
    assert list(handbook.upload({"a.zip": packed})) == names


def test_a_name_from_macos_is_found_as_it_is_typed(handbook):
    handbook.upload({"a.zip": zipped({"re\u0301sume\u0301.txt": "Text"})})
    assert list(handbook.rows(find="résumé")) == ["résumé.txt"]


def test_a_password_is_said_once_for_the_whole_zip(handbook):
    locked = with_record_field(zipped({"a.txt": "A", "b.txt": "B"}), 8, b"\1\0", count=2)
    assert handbook.upload({"a.zip": locked}) == {
        "a.zip": "The zip needs a password. Unpack it, and add the folder."
    }


def test_one_locked_file_stops_no_other(handbook):
    locked = with_record_field(zipped({"a.txt": "A", "b.txt": "B"}), 8, b"\1\0")
    outcomes = handbook.upload({"a.zip": locked})
    assert "password" in outcomes["a.txt"]
    assert outcomes["b.txt"] == "added"


@pytest.mark.parametrize("data", [b"", b"Not a zip", zipped({"a.txt": "A"})[:-30]])
def test_a_damaged_zip_stops_no_other_file(handbook, data):
    outcomes = handbook.upload({"a.zip": data, "b.txt": "B"})
    assert outcomes == {"a.zip": "This is not a zip file, or it is damaged.", "b.txt": "added"}


def test_a_damaged_file_in_a_zip_stops_no_other(handbook):
    packed = zipped({"a.txt": "Lamps", "b.txt": "B"}, zipfile.ZIP_STORED)
    outcomes = handbook.upload({"a.zip": packed.replace(b"Lamps", b"Lumps")})
    assert "damaged" in outcomes["a.txt"]
    assert outcomes["b.txt"] == "added"


def test_an_empty_zip_says_so(handbook):
    assert handbook.upload({"a.zip": zipped({})}) == {"a.zip": "The zip has no files in it."}


def test_a_zip_in_a_zip_is_a_folder_and_a_third_is_refused(handbook):
    inner = zipped({"a.txt": "Inner", "deep.zip": zipped({"a.txt": "Deep"})})
    assert handbook.upload({"all.zip": zipped({"a.txt": "Outer", "old.zip": inner})}) == {
        "a.txt": "added",
        "old/a.txt": "added",
        "old/deep.zip": "This zip is inside two others. Add it by itself.",
    }


def test_an_office_file_is_not_unpacked(handbook):
    word = zipped({"word/document.xml": "<document/>"})
    outcomes = handbook.upload({"a.docx": word, "b.zip": zipped({"b.docx": word})})
    assert outcomes == {"a.docx": "added", "b.docx": "added"}


def test_paths_that_lead_out_and_links_are_refused(handbook):
    link = zipfile.ZipInfo("link.txt")
    link.external_attr = 0o120777 << 16
    packed = zipped({"../a.txt": "A", "b\\..\\..\\b.txt": "B", link: "c.txt", "/c.txt": "C"})
    handbook.upload({"a.zip": packed})
    assert list(handbook.rows()) == ["c.txt"]


@pytest.mark.parametrize(
    "limit",
    [
        "builder.gpts.transfer.bundle.MAX_BYTES",
        "builder.gpts.transfer.bundle.MAX_ENTRIES",
    ],
)
def test_a_zip_that_unpacks_to_too_much_adds_nothing(handbook, monkeypatch, limit):
    monkeypatch.setattr(limit, 2)
    outcomes = handbook.upload({"a.zip": zipped({"a.txt": "A", "b.txt": "B", "c.txt": "C"})})
    assert list(outcomes) == ["a.zip"]
    assert "unpacks to over" in outcomes["a.zip"]


def test_zips_in_a_zip_share_its_limit(handbook, monkeypatch):
    monkeypatch.setattr("builder.gpts.transfer.bundle.MAX_BYTES", 15_000)
    inner = zipped({"a.txt": "A" * 10_000})
    outcomes = handbook.upload({"all.zip": zipped({"1.zip": inner, "2.zip": inner})})
    assert outcomes["1/a.txt"] == "added"
    assert "unpacks to over" in outcomes["2.zip"]


@pytest.mark.parametrize(("claimed", "reason"), [(2**30, "over the limit"), (5, "damaged")])
def test_a_file_is_not_unpacked_beyond_the_size_it_claims(handbook, claimed, reason):
    packed = with_record_field(zipped({"a.txt": "A" * 10_000}), 24, struct.pack("<L", claimed))
    assert reason in handbook.upload({"a.zip": packed})["a.txt"]


def test_an_unusual_method_is_explained(handbook):
    packed = zipped({"a.txt": "A"}, zipfile.ZIP_BZIP2)
    assert "unusual way" in handbook.upload({"a.zip": packed})["a.txt"]


def test_no_transaction_is_open_while_a_file_is_unpacked(handbook, monkeypatch):
    extracted = archives.extracted
    in_transaction = []

    def watched(*args):
        in_transaction.append(connection.in_atomic_block)
        return extracted(*args)

    monkeypatch.setattr(archives, "extracted", watched)
    handbook.upload({"a.zip": zipped({"a.txt": "A", "b.txt": "B"})})
    assert in_transaction == [False, False]
