"""`gpt import`, `gpt sync` and `gpt check`, for GPTs with sites and collections."""

import io
import json
import threading
from unittest.mock import Mock

import pytest
import yaml
from django.core.files.base import ContentFile
from django.core.management import CommandError, call_command

from builder.accounts.models import User
from builder.gpts.models import GPT
from builder.gpts.transfer.duplicator import duplicate
from builder.knowledge import members
from builder.knowledge.models import Collection, Content, Passage, Site
from builder.knowledge.sites import commands as site_commands
from builder.knowledge.sites import crawler, settlement
from builder.knowledge.sites.client import CrawlPostponed
from gptsmith.management.commands import gpt as gpt_command
from tests.support.factories import publish
from tests.support.knowledge_collections import collection_of, read_site
from tests.support.processes import eventually
from tests.support.product import Visitor
from tests.support.servers import Reply, call, say

# Pages are parsed in a process of their own.
pytestmark = pytest.mark.processes

HTML = {"Content-Type": "text/html"}


def page(title, text, links=()):
    anchors = "".join(f'<a href="{link}">{link}</a> ' for link in links)
    body = f"<title>{title}</title><nav>{anchors}</nav><main><h1>{title}</h1><p>{text}</p></main>"
    return Reply(body.encode(), headers=HTML)


def start_page(*links):
    return page("Help", "Welcome to the help centre of the lamp shop, open all week.", links)


@pytest.fixture
def shop(api, settings):
    """The address of a help centre of three pages."""
    settings.PRIVATE_HOSTS = ["127.0.0.1"]
    api.routes["/help/"] = start_page("returns", "bulbs")
    api.routes["/help/returns"] = page("Returns", "A lamp can be returned within 45 days.")
    api.routes["/help/bulbs"] = page("Bulbs", "Every lamp comes with one warm white bulb.")
    return f"{api.url}/help/"


@pytest.fixture
def import_yaml(owner, tmp_path):
    def write_and_import(**fields):
        (tmp_path / "gpt.yaml").write_text(yaml.dump({"format": 1, "name": "Shop"} | fields))
        return run("import", tmp_path, "--owner", "owner")

    return write_and_import


def run(*arguments):
    """The lines of a `gpt` command's stdout, and its stderr."""
    out, err = io.StringIO(), io.StringIO()
    call_command("gpt", *arguments, stdout=out, stderr=err)
    return out.getvalue().splitlines(), err.getvalue()


def is_searchable(text):
    return Passage.objects.filter(text__contains=text, content__document__member__gt=0).exists()


def test_an_import_waits_for_its_site_and_notes_a_failed_page(import_yaml, shop, api, monkeypatch):
    monkeypatch.setattr(gpt_command, "QUIET_SECONDS", 0.01)
    api.routes["/help/bulbs"] = Reply(status=401)
    lines, progress = import_yaml(sites=[{"url": shop}])
    assert lines[:-1] == [
        f"{shop}: 2 kept, 2 added, 0 changed, 0 removed, 1 failed",
        f"{shop}bulbs: It asks visitors to sign in.",
    ]
    assert "Fetching pages" in progress
    assert GPT.objects.get(pk=json.loads(lines[-1])["id"]).published.spec.stores
    assert is_searchable("45 days")


def test_a_site_that_gives_no_page_fails_the_import(import_yaml, shop, api, tmp_path):
    api.routes["/staff/"] = Reply(status=401)
    (tmp_path / "a.md").write_text("Lamps")
    with pytest.raises(CommandError, match="/staff/: It asks visitors to sign in"):
        import_yaml(sites=[shop, f"{api.url}/staff/"], collections=[{"files": ["a.md"]}])
    assert not any(model.objects.exists() for model in (GPT, Collection, Content))


def test_a_collections_unreadable_file_is_a_note(import_yaml, tmp_path):
    (tmp_path / "a.md").write_text("Lamps")
    (tmp_path / "b.pdf").write_text("%PDF-1.4 broken")
    lines, _progress = import_yaml(collections=[{"files": ["a.md", "b.pdf"]}])
    assert lines[0].startswith("b.pdf: ")
    assert is_searchable("Lamps")


def test_sync_counts_what_changed_and_makes_it_searchable(import_yaml, shop, api):
    import_yaml(sites=[shop])
    with (gpt := GPT.objects.get()).editing() as draft:
        draft.stores = []
    api.routes["/help/"] = start_page("returns", "shades")
    api.routes["/help/returns"] = page("Returns", "A lamp can be returned within 60 days.")
    api.routes["/help/shades"] = page("Shades", "Shades come in linen, paper and glass.")
    api.routes["/help/bulbs"] = Reply(status=404)
    assert run("sync", gpt.pk)[0] == [f"{shop}: 3 kept, 1 added, 1 changed, 1 removed, 0 failed"]
    assert is_searchable("60 days")
    assert is_searchable("linen")


def test_sync_fails_with_the_reason_and_the_pages_stay(import_yaml, shop, api):
    import_yaml(sites=[shop])
    api.routes.update(dict.fromkeys(api.routes, Reply(status=401)))
    with pytest.raises(CommandError, match="sign in"):
        run("sync", GPT.objects.get().pk)
    assert is_searchable("45 days")


def test_sync_leaves_alone_what_the_owner_may_not_edit(owner, shop, api):
    theirs = collection_of(User.objects.create_user("other"), everyone=True)
    read_site(theirs, shop)
    gpt = publish(owner, stores=[theirs.pk])
    lines, errors = run("sync", gpt.pk)
    assert lines == ["It has no sites to refresh."]
    assert "may not edit" in errors
    assert not api.requests
    theirs.set_role(owner, "edit")
    assert "3 added" in run("sync", gpt.pk)[0][0]


def test_a_duplicates_first_refresh_replaces_only_what_changed(import_yaml, shop, owner, api):
    import_yaml(sites=[shop])
    copy = duplicate(GPT.objects.get(), owner)
    api.routes["/help/returns"] = page("Returns", "A lamp can be returned within 60 days.")
    assert run("sync", copy.pk)[0] == [f"{shop}: 3 kept, 0 added, 1 changed, 0 removed, 0 failed"]
    assert copy.own_collections.get().members.count() == 3
    assert Content.objects.count() == 4


def test_sync_reads_again_what_an_interrupted_crawl_had_passed(import_yaml, shop, api, monkeypatch):
    import_yaml(sites=[shop])
    api.routes["/help/bulbs"] = page("Bulbs", "Every lamp comes with two warm white bulbs.")
    site_commands.refresh(Site.objects.all())
    with monkeypatch.context() as patch:
        patch.setattr(settlement, "settle", Mock(side_effect=CrawlPostponed(0)))
        crawler.work(Site.objects.get())
    api.routes["/help/returns"] = page("Returns", "A lamp can be returned within 60 days.")
    assert "2 changed" in run("sync", GPT.objects.get().pk)[0][0]
    assert is_searchable("60 days")


def test_check_waits_for_a_collections_files_and_new_sites(owner, model, shop):
    collection = collection_of(owner)
    members.add_file(collection, "hours.md", ContentFile(b"The lamp shop opens at nine."))
    collection.sites.create(url=shop, added_by=owner)
    checks = [{"ask": "returned", "contains": "45 days"}, {"ask": "opens", "contains": "nine"}]
    gpt = publish(owner, stores=[collection.pk], architecture={"kind": "code"}, checks=checks)
    assert run("check", gpt.pk)[0][-1] == "2 of 2 checks passed"
    assert not Site.objects.get().pending


def answer_about(visitor, model, query):
    """What a search by the GPT then gives the model."""
    model.will(call("search_knowledge", query=query), say("Done"))
    visitor.send(query)
    visitor.follow()
    return json.dumps(model.asked[-1])


def test_import_and_sync_work_beside_a_running_server(app, model_server, shop, api):
    visitor = Visitor(app.use(model_server).serve().share(sites=[shop]))
    assert "45 days" in answer_about(visitor, model_server, "returned")
    api.routes["/help/returns"] = page("Returns", "A lamp can be returned within 60 days.")
    gpt_id = app.result_of("shell", "-c", "print(GPT.objects.get().pk)")
    assert "1 changed" in app.result_of("gpt", "sync", gpt_id)
    assert "60 days" in answer_about(visitor, model_server, "returned")


@pytest.mark.slow
def test_a_crawl_under_way_goes_on_in_a_restored_backup(app, model_server, shop, api):
    link = app.use(model_server).share(sites=[shop])
    api.routes["/help/"] = start_page("returns", "bulbs", "shades")
    shades = page("Shades", "Shades come in linen, paper and glass.")
    released = threading.Event()
    api.routes["/help/shades"] = Reply((released, shades.body), headers=HTML)
    gpt_id = app.result_of("shell", "-c", "print(GPT.objects.get().pk)")
    app.launch("gpt", "sync", gpt_id)
    eventually(lambda: any(request.path == "/help/shades" for request in api.requests))
    assert app.command("backup", "b.zip").returncode == 0
    released.set()
    app.close()
    app.env["GPTSMITH_DATA"] = str(app.folder / "new")
    app.env.pop("DATABASE_URL", None)
    assert app.command("restore", "b.zip").returncode == 0
    visitor = Visitor(app.serve().url + "/s/" + link.partition("/s/")[2])
    assert "45 days" in answer_about(visitor, model_server, "returned")
    script = "print(Passage.objects.filter(text__contains='linen').count())"
    eventually(lambda: app.result_of("shell", "-c", script) == "1", 60)
