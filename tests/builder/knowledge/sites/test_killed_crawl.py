import threading

from tests.support.processes import eventually
from tests.support.sites import WebSite, html

ADD = """
from builder.accounts.models import User
from builder.knowledge.models import Collection
collection = Collection.objects.create(owner=User.objects.named("builder"))
collection.sites.create(url={url!r})
print("added")
"""
STATE = """
from builder.knowledge.models import Member, Site
read = Member.objects.filter(document__content__status="ready")
print(Site.objects.get().status, Member.objects.count(), read.count())
"""
MAKE_DUE = """
from django.utils import timezone
from builder.knowledge.models import Site
print(Site.objects.update(next_crawl_at=timezone.now()))
"""


def test_a_crawl_survives_a_kill_and_the_server_alone_keeps_its_schedule(app, model_server):
    def shell(script):
        return app.result_of("shell", "--no-imports", "-c", script)

    is_reached, is_killed = threading.Event(), threading.Event()

    def hang(request):
        is_reached.set()
        is_killed.wait(60)
        return html("Page 15", "Text 15.")

    app.use(model_server).env["GPTSMITH_CRAWL_PAUSE_MS"] = "0"
    with WebSite() as web:
        web.routes = {f"/{n}": html(f"Page {n}", f"Text {n}.") for n in range(30)}
        web.routes |= {"/": html("Start", "Hello.", range(30)), "/15": hang}
        app.serve()
        shell(ADD.format(url=web.url))
        assert is_reached.wait(60)
        app.server.kill()
        app.server.wait()
        is_killed.set()
        app.serve()
        eventually(lambda: shell(STATE) == "ready 31 31", 90)
        assert [path for path in set(web.paths) if web.paths.count(path) > 1] == ["/15"]

        del web.routes["/3"]
        shell(MAKE_DUE)
        eventually(lambda: shell(STATE) == "ready 30 30", 60)
