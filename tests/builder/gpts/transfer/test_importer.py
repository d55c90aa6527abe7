import zipfile

import pytest
from django.core.exceptions import ValidationError

from builder.accounts.models import Secret
from builder.gpts.models import GPT
from builder.gpts.transfer.importer import import_gpt
from builder.knowledge.models import Document

HEAD = "format: 1\nname: Shop\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "gpt").mkdir()
    (tmp_path / "gpt/说明.txt").write_text("lamp")
    (tmp_path / "outside.txt").write_text("private")
    return tmp_path / "gpt"


def load(folder, owner, text, encoding="utf-8"):
    (folder / "gpt.yaml").write_text(text, encoding)
    return import_gpt(folder, owner)[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_values_stay_as_they_were_written(folder, owner, encoding):
    text = (
        "format: 1\r\nname: 2048\r\ndescription:\r\nstarters: [no, 2026-01-31, 你好]\r\ntools: []"
    )
    spec = load(folder, owner, text, encoding).spec
    assert spec.name == "2048"
    assert spec.starters == ["no", "2026-01-31", "你好"]


@pytest.mark.parametrize("prefix", ["", "shop/"])
def test_a_zip_with_or_without_its_folder(tmp_path, owner, prefix):
    with zipfile.ZipFile(tmp_path / "a.gpt", "w") as archive:
        archive.writestr(f"{prefix}gpt.yaml", HEAD + "knowledge: [files/说明.txt]")
        archive.writestr(f"{prefix}files/说明.txt", "lamp")
        archive.writestr("__MACOSX/._gpt.yaml", "")
    assert import_gpt(tmp_path / "a.gpt", owner)[0].spec.knowledge == [
        Document.objects.get(name="说明.txt").pk
    ]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("name: Shop", "format: 1"),
        ("format: 1", "must give a name"),
        ("- a", "must hold fields"),
        (HEAD + "a: [", "not valid YAML"),
        (HEAD + "instuctions: x", "instuctions"),
        (HEAD + "knowledge: [说明.txt, missing.pdf]", "missing.pdf is not in"),
        (HEAD + "knowledge: [../outside.txt]", "lies outside"),
        (HEAD + "functions: [{name: f, url: nowhere}]", "functions.0.url"),
        (
            HEAD + "functions: [{name: f, url: 'http://a', parameters: {type: 7}}]",
            "parameters.type",
        ),
        (HEAD + "tools: [teleport]", "teleport"),
        (HEAD + BOMB, "too large"),
        (HEAD + "a: " + "[" * 5000, "nest"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_mistake_is_named_and_nothing_is_left(folder, owner, text, complaint):
    with pytest.raises(ValidationError, match=complaint):
        load(folder, owner, text)
    assert not GPT.objects.exists()
    assert not Document.objects.exists()


def test_a_file_cannot_name_its_importers_secret(folder, owner):
    secret = Secret.objects.create(owner=owner, origin="http://a:80")
    text = f"functions: [{{name: f, url: 'http://a', auth: {{kind: bearer, secret: {secret.pk}}}}}]"
    assert load(folder, owner, HEAD + text).spec.functions[0].auth.secret == ""


def test_a_file_cannot_name_its_importers_stores_or_uploads(folder, owner):
    spec = load(folder, owner, HEAD + "stores: [vs_1]\nuploads: [file-1]").spec
    assert spec.stores == []
    assert spec.uploads == []


@pytest.mark.parametrize("name", ["../a.txt", "files/../../a.txt", "/a.txt", "..\\a.txt", "C:/a"])
def test_an_entry_that_leaves_the_archive_is_refused(tmp_path, owner, name):
    with zipfile.ZipFile(tmp_path / "a.gpt", "w") as archive:
        archive.writestr("gpt.yaml", HEAD)
        archive.writestr(name, "lamp")
    with pytest.raises(ValidationError, match="leads out of the archive"):
        import_gpt(tmp_path / "a.gpt", owner)
