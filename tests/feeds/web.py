"""A real HTTP server on loopback, whose pages a test sets and changes.

with Web() as web:
    address = web.put("/news.xml", rss(item("Cannes opens", guid="1"), item("Rain")))
    ...
    assert web.statuses("/news.xml") == [200, 304]
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from xml.sax.saxutils import escape


def item(title, **elements):
    """`elements` are RSS's own: guid, link, description, pubDate, author, category."""
    inner = "".join(f"<{name}>{escape(text)}</{name}>" for name, text in {"title": title, **elements}.items())
    return f"<item>{inner}</item>"


def rss(*items, title="News", **elements):
    head = "".join(f"<{name}>{escape(text)}</{name}>" for name, text in {"title": title, **elements}.items())
    return f'<?xml version="1.0"?><rss version="2.0"><channel>{head}{"".join(items)}</channel></rss>'.encode()


@dataclass
class Request:
    path: str
    headers: Message
    status: int | None = None


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.record = Request(self.path, self.headers)
        self.server.requests.append(self.record)
        pages = self.server.pages
        with suppress(OSError):
            (pages.get(self.path) or pages.get(self.path.partition("?")[0]) or _missing)(self)

    def answer(self, status=200, body=b"", headers=None):
        """With None for a body, the page goes on to write it to `wfile`."""
        self.record.status = status
        self.send_response(status)
        for name, value in ({} if body is None else {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *_):
        pass


def _missing(request):
    request.answer(404)


class Web(ThreadingHTTPServer):
    """`pages` maps a path to a function of the request. One that hangs waits on `closing`."""

    request_queue_size = 128

    def __init__(self, tls=None, host="127.0.0.1", port=0):
        super().__init__((host, port), _Handler)
        self.pages, self.requests, self.closing = {}, [], Event()
        self.url = f"{'https' if tls else 'http'}://{host}:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)

    def on(self, path, page):
        self.pages[path] = page
        return self.url + path

    def put(self, path, body, content_type="application/xml", *, status=200, headers=None):
        """Serve `body` with an ETag, and answer 304 to a request that has it. Returns the page's address."""
        body = body.encode() if isinstance(body, str) else body
        tag = f'"{hashlib.sha256(body).hexdigest()[:16]}"'

        def page(request):
            if status == 200 and request.headers["If-None-Match"] == tag:
                request.answer(304, None, {"ETag": tag})
            else:
                request.answer(status, body, {"Content-Type": content_type, "ETag": tag, **(headers or {})})

        return self.on(path, page)

    def redirect(self, path, location, status=302):
        return self.put(path, b"", status=status, headers={"Location": location})

    def statuses(self, path):
        return [request.status for request in self.requests if request.path == path]

    def __enter__(self):
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
