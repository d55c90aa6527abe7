from django.template.loader import render_to_string
from builder.knowledge.models import *
from tests.support.factories import publish


def test_smoke(client, owner, api):
    gpt = publish(owner)
    assert client.get(f"/gpts/{gpt.pk}/sites/new").status_code == 200
    r = client.post(f"/gpts/{gpt.pk}/sites/new", {"url": api.url})
    assert r.status_code == 204, r.text
    s = Site.objects.get()
    assert "Waiting" in render_to_string(
        "sites/list.html", {"collection": s.collection, "can_edit": True}
    )
    client.post(f"/sites/{s.pk}/stop")
    s.pages.create(key="a", url="http://a/b", problem="empty")
    for p in (
        f"/collections/{s.collection_id}/sites",
        f"/sites/{s.pk}/pages",
        f"/sites/{s.pk}/settings",
    ):
        assert client.get(p).status_code == 200
