import pytest
from django.conf import settings as site

from builder.accounts.models import User
from builder.gpts.models import GPT, Version
from builder.knowledge.models import Content, Document
from builder.knowledge.search import search
from builder.knowledge.tasks import read_files
from tests.support import sample_files
from tests.support.factories import Chat, document, publish, tool_results
from tests.support.servers import Reply, call, say


@pytest.fixture
def gpt(owner):
    return GPT.objects.create(owner=owner)


def test_a_web_page_is_named_by_its_title_and_read_in_its_encoding(client, gpt, api):
    page = "<title>退货 / FAQ</title><p>灯".encode("gbk")
    api.routes["/old"] = Reply(status=301, headers={"Location": "/help"})
    api.routes["/help"] = Reply(page, headers={"Content-Type": "text/html; charset=gb2312"})
    api.routes["/a.pdf"] = Reply(sample_files.pdf(["Brass"]))
    for path in ("/old", "/a.pdf"):
        assert client.post(f"/gpts/{gpt.pk}/files/web", {"url": api.url + path}).status_code == 204
    read_files()
    found = [search(GPT.objects.get().spec.knowledge, query)[0] for query in ("灯", "brass")]
    assert [hit.document.name for hit in found] == ["退货 - FAQ.html", "a.pdf"]


def test_a_pages_links_start_from_where_it_was_found(client, gpt, api):
    api.routes["/old"] = Reply(status=301, headers={"Location": "/hr/leave"})
    api.routes["/hr/leave"] = Reply(
        b"<a href=form>Apply</a>", headers={"Content-Type": "text/html"}
    )
    client.post(f"/gpts/{gpt.pk}/files/web", {"url": f"{api.url}/old"})
    read_files()
    assert Document.objects.get().content.passages.get().text == f"Apply ({api.url}/hr/form)"


def test_a_page_that_cannot_be_had_says_why(client, gpt, api, settings):
    def add(url):
        return client.post(f"/gpts/{gpt.pk}/files/web", {"url": url}).text

    api.routes["/gone"] = Reply(b"Not found", 404)
    assert "HTTP 404" in add(f"{api.url}/gone")
    assert "web address" in add("ftp://example/a")
    settings.PRIVATE_HOSTS = []
    assert "private address" in add(api.url)
    assert len(api.requests) == 1
    assert not Document.objects.exists()


def test_pasted_text_can_be_found_and_stays_text(client, gpt):
    client.post(f"/gpts/{gpt.pk}/files/paste", {"title": "a/b", "text": "<b>台灯</b>"})
    read_files()
    page = client.get(f"/gpts/{gpt.pk}/files/search", {"query": "灯"}).text
    assert "a-b.md" in page
    assert "&lt;b&gt;台灯" in page


def test_the_builder_can_choose_the_encoding(client, owner):
    file = document(owner, "a.txt", "décor".encode())
    assert search([file.pk], "decor")
    client.post(f"/documents/{file.pk}", {"encoding": "cp1252"})
    read_files()
    assert "dÃ©cor" in client.get(f"/documents/{file.pk}").text
    assert not search([file.pk], "decor")
    assert client.post(f"/documents/{file.pk}", {"encoding": "rot13"}).status_code == 400


def test_a_download_has_its_name_and_is_the_owners_alone(client, owner):
    file = document(owner, "手册.html", "<p>Lamps")
    response = client.get(f"/documents/{file.pk}/download")
    assert response["Content-Disposition"] == "attachment; filename*=utf-8''%E6%89%8B%E5%86%8C.html"
    assert response.getvalue() == b"<p>Lamps"
    client.force_login(User.objects.create_user("other"))
    for path in ("", "/download", "/delete"):
        assert client.post(f"/documents/{file.pk}{path}").status_code == 404


def test_equal_bytes_are_read_once_for_each_owner(owner):
    for person in (owner, owner, User.objects.create_user("other")):
        document(person, "a.txt", "Lamps")
    assert Document.objects.count() == 3
    assert Content.objects.count() == 2


def test_a_long_list_shows_first_what_failed(client, owner):
    files = [
        document(owner, "bad.pdf", "no"),
        *(document(owner, f"{n}.txt", f"w{n}") for n in range(101)),
    ]
    gpt = publish(owner, knowledge=[file.pk for file in files])
    page = client.get(f"/gpts/{gpt.pk}/files").text
    assert "100 of 102 files" in page
    assert page.index("bad.pdf") < page.index(".txt")
    assert "Showing 1 of" in client.get(f"/gpts/{gpt.pk}/files", {"file": "77"}).text


def test_delete_for_good_leaves_no_trace(client, owner, model):
    files = [document(owner, name, "# Qzplan\nThe code is xylophone") for name in ("a.md", "b.md")]
    kept = document(owner, "kept.txt", "Another code")
    gpt, _ = (
        publish(owner, knowledge=[files[0].pk, kept.pk]),
        publish(owner, knowledge=[files[1].pk]),
    )
    model.will(call("search_knowledge", query="code"), call("list_files"), say("See [1][2]."))
    chat = Chat.own(client, gpt)
    chat.ask()
    assert "xylophone" in chat.page
    assert "Qzplan" in tool_results(model)[1]
    client.post(f"/gpts/{gpt.pk}/files/{files[0].pk}/remove")
    assert "a.md" in client.get(f"/gpts/{gpt.pk}/files/earlier").text

    client.post(f"/documents/{files[0].pk}/delete")
    assert [version.spec.knowledge for version in Version.objects.order_by("pk")] == [[kept.pk], []]
    database = site.DATA_DIR.glob("test.sqlite3*")
    for path in [*database, *site.MEDIA_ROOT.glob("*/*")]:
        assert b"xylophon" not in path.read_bytes()
        assert b"qzplan" not in path.read_bytes().lower()
    model.will(say("Yes"))
    chat.ask()
    assert "Another code" in tool_results(model)[0]
    assert "xylophone" not in str(model.asked[-1]) + chat.page


def test_delete_for_good_leaves_a_visitors_equal_attachment(client, owner, model):
    file = document(owner, "a.txt", "The code is xylophone")
    chat = Chat.visit(publish(owner, knowledge=[file.pk]).links.create(attach_megabytes=1))
    model.will(say("Got it"))
    chat.ask(files={"mine.txt": b"The code is xylophone"})
    client.post(f"/documents/{file.pk}/delete")
    assert Document.objects.get().name == "mine.txt"
