"""Browsers keep stylesheets, and get new ones after an upgrade."""

import re

import httpx2
from django.templatetags.static import static

from gptsmith.server import static_files


def test_a_stylesheets_address_changes_with_its_text(settings, tmp_path):
    settings.STATICFILES_DIRS = [tmp_path]
    addresses = set()
    for color in ("red", "blue"):
        (tmp_path / "changing.css").write_text(f"p {{ color: {color} }}")
        static_files._digest.cache_clear()
        addresses.add(static("changing.css"))
    assert len(addresses) == 2


def test_stylesheets_are_kept_and_scripts_are_checked(app):
    app.serve()
    page = httpx2.get(f"{app.url}/s/none", trust_env=False).text
    stylesheet = re.search(r'href="(/static/css/base\.css\?v=\w+)"', page)[1]
    kept = httpx2.get(app.url + stylesheet, trust_env=False)
    checked = httpx2.get(f"{app.url}/static/js/embed.js", trust_env=False)
    assert kept.headers["Cache-Control"] == "max-age=3600, public"
    assert kept.headers["X-Content-Type-Options"] == "nosniff"
    assert checked.headers["Cache-Control"] == "max-age=0, public"
