import random
from base64 import b64encode
from email.message import EmailMessage

import pytest

from builder.knowledge.parts import FileToRead
from builder.knowledge.reader_process import parts
from builder.knowledge.readers import mail
from builder.knowledge.readers.mail_body import unflow
from tests.support import sample_files
from tests.support.reading import refusal, text
from tests.support.scans import needs_ocr


def message(body="Hello", subject="Rota"):
    result = EmailMessage()
    result["From"] = "ann@a.example"
    result["Subject"] = subject
    result.set_content(body)
    return result


def attach(to, name, data):
    to.add_attachment(data, "application", "octet-stream", filename=name)


def word(data):
    return f"=?gb2312?B?{b64encode(data).decode()}?="


@pytest.mark.parametrize("name", ["a.eml", "a.txt", "a"])
def test_headers_and_body_are_decoded(read, name):
    subject = "班车调整".encode("gbk")
    source = (
        f"Received: by a.example\r\nFrom: {word('王喆'.encode('gbk'))} <w@a.example>\r\n"
        "To: b@a.example,\r\n c@a.example\r\nCc: 李四 <l@a.example>\r\n"
        f"Date: 3 Mar 2026 09:15 +0800\r\nSubject: {word(subject[:3])}\r\n {word(subject[3:])}\r\n"
        "Content-Type: text/plain; charset=gb2312\r\nContent-Transfer-Encoding: base64\r\n\r\n"
        f"{b64encode('请找王喆。'.encode('gbk')).decode()}"
    )
    [part] = read(name, source.encode("gbk"), "ascii")
    assert part.text == (
        "From: 王喆 <w@a.example>\nTo: b@a.example, c@a.example\nCc: 李四 <l@a.example>\n"
        "Date: 3 Mar 2026 09:15 +0800\nSubject: 班车调整\n\n请找王喆。"
    )
    assert part.heading == "班车调整"


def test_a_memo_is_not_taken_for_mail(read):
    memo = "From: HR\nTo: All\nRoom: 4\n\nHello"
    assert text(read("a.txt", memo)) == memo


def test_the_body_is_read_once_in_its_richest_form(read):
    sent = message("Tea $9 $5")
    page = "Tea <s>$9</s> <a href=https://a.example/>$5</a><footer>© Ann</footer>"
    sent.add_alternative(page, subtype="html")
    assert text(read("a.eml", bytes(sent))).endswith(
        "Rota\n\nTea ~~$9~~ $5 (https://a.example/)\n\n© Ann"
    )


def test_an_empty_html_body_gives_way_to_the_plain_one(read):
    sent = message("Tea $5")
    sent.add_alternative("<p></p>", subtype="html")
    assert text(read("a.eml", bytes(sent))).endswith("Tea $5")


def test_flowed_lines_are_joined(read):
    source = "Content-Type: text/plain; format=flowed; delsp=yes\n\n> a  \n> b\n12 \n34\n-- \nAnn"
    assert text(read("a.eml", source)) == "> a b\n1234\n-- \nAnn"


def test_any_paragraphs_come_back_from_flowing():
    chance = random.Random(1)
    for _ in range(200):
        paragraphs = [chance.choices(["a", "茶", "From", "1"], k=6) for _ in range(3)]
        flowed = [
            "".join(f"{w}{chance.choice([' ', ' ' + chr(10)])}" for w in words[:-1]) + words[-1]
            for words in paragraphs
        ]
        assert unflow("\n".join(flowed), False) == "\n".join(map(" ".join, paragraphs))


def test_attachments_are_read_under_their_names_and_without_pages(read):
    sent = message()
    attach(sent, "价目.csv", b"Item,Price\nTea,5")
    attach(sent, "terms.pdf", sample_files.pdf(["Pay in 30 days"]))
    sent.add_attachment(message("Earlier words", "Before"), filename="old.eml")
    found = read("a.eml", bytes(sent))
    assert [part.heading for part in found] == ["Rota", "价目.csv", "terms.pdf", "old.eml › Before"]
    assert found[1].text == "# 价目.csv\n\n| Item | Price |\n| Tea | 5 |"
    assert found[2].text == "# terms.pdf\n\nPay in 30 days"
    assert found[3].text.endswith("Earlier words")
    assert {part.page for part in found} == {None}


def test_an_attached_workbook_is_named_before_its_sheet(read):
    sent = message()
    attach(sent, "a.xlsx", sample_files.workbook(One=[["a", "b"], [1, 2]]))
    part = read("a.eml", bytes(sent))[1]
    assert (part.sheet, part.text) == ("a.xlsx › One", "| a | b |\n| 1 | 2 |")


def test_what_attachments_lose_is_named(read):
    sent = message()
    attach(sent, "a.exe", bytes(range(256)) * 9)
    attach(sent, "b.pdf", b"%PDF-1.4 cut short")
    attach(sent, "c.html", b"Tea<p hidden>Jam")
    assert text(read("a.eml", bytes(sent))).endswith("Hello\n# c.html\n\nTea")
    assert read.file.omissions == {"attachments": ["a.exe", "b.pdf"], "hidden_text": []}


def test_attachments_past_the_limits_are_named(read, monkeypatch):
    monkeypatch.setattr(mail, "MAX_DEPTH", 1)
    monkeypatch.setattr(mail, "MAX_ATTACHMENTS", 2)
    inner, outer = message(), message()
    attach(inner, "deep.txt", b"Deep")
    attach(outer, "inner.eml", bytes(inner))
    attach(outer, "third.txt", b"Third")
    read("a.eml", bytes(outer))
    assert read.file.omissions == {"attachments": ["deep.txt", "third.txt"]}


def with_picture():
    sent = message()
    sent.set_content("Before<img src=cid:a>After", subtype="html")
    sent.add_related(sample_files.scan("Closed on Monday", "PNG"), "image", "png", cid="<a>")
    return sent


@pytest.mark.heavy
@needs_ocr
def test_an_inline_picture_is_read_in_its_place(read):
    assert text(read("a.eml", bytes(with_picture()))).endswith(
        "Before\n\nClosed on Monday\n\nAfter"
    )


def test_pictures_wait_for_the_second_reading(tmp_path):
    sent = with_picture()
    attach(sent, "scan.png", sample_files.scan("Open on Friday", "PNG"))
    (tmp_path / "a").write_bytes(bytes(sent))
    file = FileToRead(tmp_path / "a", ".eml", with_pictures=False)
    assert text(parts(file)).endswith("Before After")
    assert file.unread_pictures == 2


def test_each_message_of_a_mailbox_is_read(read):
    box = b"".join(
        b"From - 09:00\n" + bytes(message("From 9:00 on", name)) + b"\n" for name in "AB"
    )
    assert [part.heading for part in read("a.mbox", box)] == ["A", "B"]


def test_an_outlook_file_is_refused_with_advice(read):
    data = b"\xd0\xcf\x11\xe0" + "__properties_version1.0".encode("utf-16-le")
    assert refusal(read, "a.msg", data) == "outlook"


def test_no_broken_header_stops_the_reading(read):
    chance = random.Random(3)
    pieces = [
        b"=?gb2312?B?",
        b"=?x?q?",
        b"?=",
        b"\xb0",
        b"=E4",
        b"QQ",
        b'"',
        b"<",
        b";",
        b" ",
        b"(",
    ]
    pieces += [b"; filename*=", b"gbk''%B0", b"\n ", b"@", b"; name="]
    for _ in range(200):
        value = b"".join(chance.choices(pieces, k=8))
        source = b"From: %b\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\nHello\n--b\n"
        source += b"Content-Disposition: attachment%b\n\nTea\n--b--"
        assert "Hello" in text(read("a.eml", source % (value, value)))


def test_outlooks_symbols_read_as_they_are_shown(read):
    sent = message()
    sent.set_content("50 <span style='font-family:Symbol'>m</span>g", subtype="html")
    assert text(read("a.eml", bytes(sent))).endswith("50 μg")


BODY = "Content-Type: text/plain; charset=utf-8\n\n九点开会\n"
ATTACHED = "Content-Type: text/plain; name=a.txt\n\nRoom 4\n"


@pytest.mark.parametrize(
    "body",
    [
        f"--x\n{BODY}--y\n{ATTACHED}--z--\n",
        f"--b\n{BODY}--b--\n--b\n{ATTACHED}--b--\n",
        f"--b\nContent-Type: multipart/mixed; boundary=b\n\n--b\n{BODY}--b--\n--b\n{ATTACHED}",
        "九点开会\n\n# a.txt\n\nRoom 4",
    ],
)
def test_parts_are_found_between_broken_boundaries(read, body):
    source = f"From: a@a.example\nContent-Type: multipart/mixed; boundary=b\n\n{body}"
    assert text(read("a.eml", source)).split()[2:] == ["九点开会", "#", "a.txt", "Room", "4"]


@pytest.mark.parametrize(
    ("declared", "real", "words"),
    [
        ("gb2312", "utf-8", "你好"),
        ("gb2312", "gbk", "目录"),
        ("iso-8859-1", "utf-8", "Café £4"),
        ("utf-8", "gbk", "明天上午九点在三楼会议室开会，请准时参加。"),
        ("utf-8", "cp1252", "Le café est fermé à midi, merci de votre compréhension."),
    ],
)
def test_a_charset_is_believed_only_if_the_body_bears_it_out(read, declared, real, words):
    source = f"From: a@a.example\nContent-Type: text/plain; charset={declared}\n\n{words}"
    assert text(read("a.eml", source.encode(real))).endswith(f"\n{words}")


def test_a_body_that_ends_in_half_a_character_keeps_its_charset(read):
    source = "From: a@a.example\nContent-Type: text/plain; charset=utf-8\n\n九点开会".encode()
    assert text(read("a.eml", source[:-1])).endswith("九点开\ufffd")
    assert "symbols" in read.file.omissions
