"""Web sites on loopback for a crawl to read: one that a test writes, and one from a folder."""

import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from tests.support.servers import POLL_SECONDS, Api, Reply

HTML = {"Content-Type": "text/html; charset=utf-8"}


def html(title, body="", links=(), head=""):
    """A page with a menu of these links, and a footer."""
    menu = " ".join(f'<a href="{link}">Link {n}</a>' for n, link in enumerate(links))
    return (
        f"<!doctype html><html><head><title>{title}</title>{head}</head><body><nav>{menu}</nav>"
        f"<main><h1>{title}</h1><p>{body}</p></main>"
        "<footer>© Lamp Shop. All rights reserved.</footer></body></html>"
    )


def redirect(location, status=301):
    return Reply(status=status, headers={"Location": location})


def sitemap(*urls, index=False):
    root, entry = ("sitemapindex", "sitemap") if index else ("urlset", "url")
    listed = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
    return f'<?xml version="1.0"?><{root} xmlns="{namespace}">{listed}</{root}>'.encode()


class WebSite(Api):
    """A site whose `routes` have HTML, a Reply, or a function from the request to either.

    A route's path may have a query. Any other address gets `fallback`. HTML has an ETag unless
    `has_etags` is false.
    """

    def __init__(self):
        super().__init__()
        self.fallback = Reply(b"Not found", 404)
        self.has_etags = True

    def answer(self, request):
        self.requests.append(request)
        routes = self.routes
        reply = routes.get(request.path) or routes.get(request.path.partition("?")[0])
        reply = reply or self.fallback
        if callable(reply):
            reply = reply(request)
        if not isinstance(reply, str):
            return reply
        if not self.has_etags:
            return Reply(reply.encode(), headers=HTML)
        etag = f'"{hashlib.sha256(reply.encode()).hexdigest()}"'
        if request.headers.get("if-none-match") == etag:
            return Reply(status=304)
        return Reply(reply.encode(), headers=HTML | {"ETag": etag})

    @property
    def paths(self):
        return [request.path for request in self.requests]


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


class FolderSite(ThreadingHTTPServer):
    """Serves the files of a folder."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), partial(QuietFiles, directory=folder))
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(POLL_SECONDS,), daemon=True).start()

    def __exit__(self, *args):
        self.shutdown()
        self.server_close()
