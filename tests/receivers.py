"""A real SMTP server and a real HTTP server on loopback, which keep what they are sent.

with Mailbox() as box:
    make_site(folder, TOWN + box.settings + recipient("duty@example.org"))
    ...
    (mail,) = box.wait_for(1)
    assert "needs action" in mail["Subject"] and attachment(mail).get_content_type() == "application/pdf"

A run mails only yesterday's report, or that of the day before.
"""

import base64
import email
import email.policy
import json
import socket
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from aiosmtpd.controller import Controller
from standardwebhooks import Webhook

SECRET = "whsec_" + base64.b64encode(b"not a real secret, only for tests").decode()


def recipient(address, **keys):
    keys = {"webhook" if "://" in address else "email": address, **keys}
    return "\n[[recipients]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def text(mail, form="plain"):
    return mail.get_body([form]).get_content()


def attachment(mail):
    (only,) = mail.iter_attachments()
    return only


class _Receiver:
    def __init__(self):
        self.received = []
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def wait_for(self, count, seconds=60):
        end = time.monotonic() + seconds
        while len(self.received) < count:
            assert time.monotonic() < end, f"{len(self.received)} of {count} came"
            time.sleep(0.05)
        return self.received

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Mailbox(_Receiver):
    """`options` are aiosmtpd's. `refusals` gives, for an address, the reply to it. It can be stopped and started."""

    def __init__(self, **options):
        super().__init__()
        self.refusals, self._options, self._controller = {}, options, None

    @property
    def settings(self):
        return f'\n[mail]\nhost = "127.0.0.1"\nport = {self.port}\nfrom = "waves@example.org"\nsecurity = "none"\n'

    def to(self, address):
        return [mail for mail in self.received if mail["X-Envelope-To"] == address]

    def start(self):
        self._controller = Controller(self, "127.0.0.1", self.port, server_hostname="localhost", **self._options)
        self._controller.start()
        return self

    def stop(self):
        if self._controller:
            self._controller.stop()
        self._controller = None

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        mail["X-Envelope-To"] = ", ".join(envelope.rcpt_tos)
        self.received.append(mail)
        return "250 OK"


class Hook(_Receiver):
    """Gives the (status, headers) of `answers` in turn, and then 204. `before` is called first at each request."""

    def __init__(self, tls=None):
        super().__init__()
        self.answers, self.before, self._tls = [], lambda: None, tls
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/hook"

    @property
    def events(self):
        """Each is checked against SECRET."""
        return [Webhook(SECRET).verify(body, headers) for _, headers, body in self.received]

    def start(self):
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                hook.received.append((self.path, dict(self.headers), body))
                hook.before()
                status, headers = hook.answers.pop(0) if hook.answers else (204, {})
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
