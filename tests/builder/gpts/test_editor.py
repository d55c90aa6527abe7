import re
from io import BytesIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from builder.accounts.models import User
from builder.flows.nodes import ARCHITECTURE_KINDS
from builder.gpts import examples
from builder.gpts.checks import Check
from builder.gpts.models import GPT
from builder.knowledge.models import Document
from builder.knowledge.search import search
from builder.knowledge.tasks import read_files
from tests.support.factories import publish


@pytest.fixture
def gpt(owner):
    return GPT.objects.create(owner=owner)


def save(client, gpt, **fields):
    return client.post(f"/gpts/{gpt.pk}/save", {"name": "Shop"} | fields)


def upload(client, gpt, name, data):
    return client.post(f"/gpts/{gpt.pk}/files/upload", {"file": SimpleUploadedFile(name, data)})


def stored(settings):
    return [path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()]


def test_typing_does_not_undo_an_upload(client, gpt):
    upload(client, gpt, "a.txt", b"lamp")
    save(client, gpt)
    assert len(GPT.objects.get().spec.knowledge) == 1


def test_publishing_needs_a_name_and_freezes_only_changes(client, gpt):
    assert "name first" in save(client, gpt, name="", publish=1).text
    assert client.post(f"/gpts/{gpt.pk}/links").status_code == 400
    for text in ("One", "One", "Two"):
        save(client, gpt, instructions=text, publish=1)
    assert [v.spec.instructions for v in gpt.versions.order_by("number")] == ["One", "Two"]


def test_a_field_past_its_limit_is_named(client, gpt):
    assert "Step limit" in save(client, gpt, max_steps=500).text


def test_publish_names_files_that_failed_or_are_being_read(client, gpt):
    upload(client, gpt, "fine.txt", b"lamp")
    upload(client, gpt, "broken.pdf", b"%PDF-1.4 nothing")
    read_files()
    upload(client, gpt, "slow.txt", b"shade")
    asked = save(client, gpt, publish=1).text
    assert "broken.pdf" in asked
    assert "slow.txt" in asked
    assert "fine.txt" not in asked
    assert GPT.objects.get().published is None
    read_files()
    assert "slow.txt" not in client.get(f"/gpts/{gpt.pk}/files/unready").text
    save(client, gpt, publish="anyway")
    assert GPT.objects.get().published


def test_publish_asks_about_ready_files_only_if_the_browser_has_more(client, gpt):
    upload(client, gpt, "fine.txt", b"lamp")
    read_files()
    assert "Publish without them" in save(client, gpt, publish=1, unsent="on").text
    assert GPT.objects.get().published is None
    save(client, gpt, publish=1)
    assert GPT.objects.get().published


def test_the_question_about_checks_follows_the_one_about_files(client, gpt):
    with gpt.editing() as spec:
        spec.checks = [Check(ask="How long?", judge="It gives a time.")]
    upload(client, gpt, "slow.txt", b"shade")
    assert "publish-now" not in save(client, gpt, publish=1).text
    assert "publish-now" in save(client, gpt, publish="anyway").text
    assert GPT.objects.get().published is None


def test_a_removed_file_stays_for_as_long_as_a_version_has_it(client, gpt, settings):
    upload(client, gpt, "kept.txt", b"published lamp")
    save(client, gpt, publish="anyway")
    upload(client, gpt, "gone.txt", b"draft lamp")
    read_files()
    both = GPT.objects.get().spec.knowledge
    for document in both:
        client.post(f"/gpts/{gpt.pk}/files/{document}/remove")
    assert [hit.document.name for hit in search(both, "lamp")] == ["kept.txt"]
    client.post(f"/gpts/{gpt.pk}/delete")
    assert not Document.objects.exists()
    assert not stored(settings)


def test_uploads_that_are_refused_say_why(client, gpt, settings):
    assert "empty" in upload(client, gpt, "a.txt", b"").text
    assert upload(client, gpt, "笔记.TXT", b"lamp").status_code == 204
    assert "as 笔记.TXT" in upload(client, gpt, "copy.txt", b"lamp").text
    assert Document.objects.count() == 1
    assert len(stored(settings)) == 1


def test_a_picture_is_redrawn_and_anything_else_refused(client, gpt):
    def choose(data):
        return client.post(
            f"/gpts/{gpt.pk}/picture", {"picture": SimpleUploadedFile("a.png", data)}
        )

    assert "not a picture" in choose(b"<svg onload='alert(1)'/>").text
    Image.new("CMYK", (900, 300)).save(photo := BytesIO(), "JPEG")
    served = client.get(re.search(r"/pictures/\w+\.webp", choose(photo.getvalue()).text)[0])
    assert Image.open(BytesIO(served.content)).size == (256, 256)


def test_nobody_else_reaches_a_gpt(client, admin):
    other = publish(User.objects.create_user("other"))
    link = other.links.create()
    paths = "edit save stamp picture delete files files/upload files/x/remove functions/new links"
    paths += " files/web files/paste files/search files/earlier files/unready"
    for path in [*paths.split(), f"links/{link.pk}/revoke", f"links/{link.pk}/limits"]:
        assert client.post(f"/gpts/{other.pk}/{path}").status_code == 404
    for path in ("", "/preview"):
        assert client.get(f"/g/{other.pk}{path}").status_code == 404


def test_the_example_is_one_click_away_and_answers_in_both_languages(client, owner):
    client.post(re.search(r"/examples/tea[\w-]+", client.get("/").text)[0])
    read_files()
    spec = GPT.objects.get().published.spec
    assert (
        "80 °C"
        in search(spec.knowledge, "How hot should the water be for green tea?")[0].passage.text
    )
    assert "盖碗" in search(spec.knowledge, "乌龙茶怎么泡？")[0].passage.text


@pytest.mark.parametrize("name", examples.gallery())
@pytest.mark.parametrize("language", ["en", "zh-CN"])
def test_every_example_can_be_added_in_the_readers_language(client, owner, name, language):
    client.defaults["HTTP_ACCEPT_LANGUAGE"] = language
    gallery = client.get("/?skip").text
    assert client.post(f"/examples/{name}", follow=True).status_code == 200
    spec = GPT.objects.get().published.spec
    assert not spec.faults()
    assert spec.name in gallery
    assert spec.name.isascii() == (language == "en")
    assert spec.description.isascii() == (language == "en")


def test_there_is_an_example_for_each_architecture():
    assert {spec.architecture.kind for spec in examples.gallery().values()} == set(
        ARCHITECTURE_KINDS
    )
