"""When one of these fails, run `make messages`, translate what it added, and run it again."""

import gettext
import io
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import pytest
from django.urls import reverse

from tests.support.processes import ROOT

LOCALE = ROOT / "gptsmith/locale"
PO = "zh_Hans/LC_MESSAGES/django.po"
# The same in every language.
NAMES = {"API", "CSV", "GPT", "GPTsmith", "HTTP", "MCP", "OpenAPI", "Python"}
SAMPLES = re.compile(r"sk-…|curl https://.*|https://\S+", re.DOTALL)

PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[.\d]*[sdf]|\{\w*\}|</?\w+>")
TEMPLATE_SYNTAX = re.compile(
    r"{% (blocktranslate|comment)\b.*?{% end\1 %}|{%.*?%}|{{.*?}}|{#.*?#}", re.DOTALL
)

needs_gettext = pytest.mark.skipif(not shutil.which("xgettext"), reason="gettext is not installed")


def run(*line):
    done = subprocess.run(line, cwd=ROOT, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def entries(mo):
    catalogue = gettext.GNUTranslations(io.BytesIO(mo))._catalog
    return {key: text for key, text in catalogue.items() if key}


def shipped():
    return entries((LOCALE / PO).with_suffix(".mo").read_bytes())


class Unmarked(HTMLParser):
    """The words that a template shows without translating them."""

    SHOWN = {"alt", "aria-label", "hx-confirm", "hx-prompt", "label", "placeholder", "title"}
    LITERAL = {"code", "kbd", "pre", "script", "style"}

    def __init__(self, source):
        super().__init__()
        self.words, self.literal = [], False
        self.feed(TEMPLATE_SYNTAX.sub(" ", source))
        self.close()

    def handle_starttag(self, tag, attrs):
        for name, value in attrs:
            if name in self.SHOWN and value:
                self.handle_data(value)
        self.literal |= tag in self.LITERAL

    def handle_endtag(self, tag):
        self.literal &= tag not in self.LITERAL

    def handle_data(self, data):
        if not self.literal:
            words = re.findall("[A-Za-z]{2,}", SAMPLES.sub("", data))
            self.words += [word for word in words if word not in NAMES]


@needs_gettext
@pytest.mark.processes
def test_every_marked_string_is_translated(tmp_path):
    shutil.copytree(LOCALE, tmp_path / "locale")
    run(sys.executable, LOCALE / "extract.py", tmp_path / "locale")
    for fault in ("--untranslated", "--only-fuzzy"):
        found = run("msgattrib", fault, "--no-wrap", tmp_path / "locale" / PO).decode()
        assert not found, found


@needs_gettext
@pytest.mark.processes
def test_the_compiled_catalogue_is_up_to_date():
    assert shipped() == entries(run("msgfmt", "--check-format", "-o", "-", LOCALE / PO))


def test_translations_keep_their_placeholders_and_markup():
    for key, chinese in shipped().items():
        english = key if isinstance(key, str) else key[0]
        assert set(PLACEHOLDER.findall(chinese)) == set(PLACEHOLDER.findall(english)), english
        # A translation goes into attributes unescaped.
        assert chinese.count('"') <= english.count('"'), english


def test_templates_show_no_unmarked_english():
    sample = '<a title="Open">{% translate "This" %} API <code>ls</code> now'
    assert Unmarked(sample).words == ["Open", "now"]
    found = {
        str(path.relative_to(ROOT)): words
        for path in (ROOT / "templates").rglob("*.html")
        if (words := Unmarked(path.read_text("utf-8")).words)
    }
    assert not found


@pytest.mark.parametrize("accepted", ["zh", "zh-CN,zh;q=0.9,en;q=0.8", "zh-TW"])
def test_a_chinese_browser_gets_chinese(client, db, accepted):
    url = reverse("sign_in")
    page = client.get(url, headers={"Accept-Language": accepted}).text
    assert '<html lang="zh-hans">' in page
    assert "忘记密码？" in page
    assert "Forgot your password?" in client.get(url, headers={"Accept-Language": "fr"}).text
