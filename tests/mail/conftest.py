import asyncio
import base64
import os
import socket
import ssl
from email import message_from_bytes, policy

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult


class Mailbox:
    """What a test server saw. It refuses anyone called `nobody`."""

    username = "robot@example.com"
    password = "plum-tree-42"
    token = "quince-bush-7"

    def __init__(self):
        self.logins = []
        self.envelopes = []
        self.delay_seconds = 0

    def authenticate(self, server, session, envelope, mechanism, credentials):
        self.logins.append((credentials.login.decode(), credentials.password.decode()))
        if self.logins[-1] == (self.username, self.password):
            return AuthResult(success=True)
        return AuthResult(success=False, handled=False, message=f"535 no {self.logins[-1]}")

    async def auth_XOAUTH2(self, server, arguments):
        """As Gmail's documentation gives it: a refusal comes first as a challenge."""
        self.logins.append(base64.b64decode(arguments[1]).decode())
        if self.logins[-1] == f"user={self.username}\1auth=Bearer {self.token}\1\1":
            return AuthResult(success=True)
        self.logins.append(await server.challenge_auth('{"status": "401"}'))
        return AuthResult(success=False, handled=False, message=f"535 no {self.logins[0]!r}")

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        await asyncio.sleep(self.delay_seconds)
        self.envelopes.append(envelope)
        return "250 OK"

    @property
    def messages(self):
        return {
            address: message_from_bytes(envelope.content, policy=policy.default)
            for envelope in self.envelopes
            for address in envelope.rcpt_tos
        }


@pytest.fixture(autouse=True)
def no_inherited_server(monkeypatch):
    for name in [name for name in os.environ if name.startswith("CACHETALLY_SMTP_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture
def mail_server(authority, tmp_path, monkeypatch):
    """Start a server on loopback, and point the environment at it with the right login."""
    controllers = []

    def start(security="starttls", certified_name="127.0.0.1"):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(certified_name).configure_cert(context)
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        mailbox = Mailbox()
        controller = Controller(
            mailbox,
            hostname="127.0.0.1",
            port=port,
            server_hostname="mail.test",
            authenticator=mailbox.authenticate,
            # The server would take a password in the clear, so only the client prevents that.
            auth_require_tls=False,
            tls_context=context if security == "starttls" else None,
            ssl_context=context if security == "tls" else None,
        )
        controller.start()
        controllers.append(controller)
        settings = {
            "HOST": "127.0.0.1",
            "PORT": port,
            "SECURITY": security,
            "USERNAME": mailbox.username,
            "PASSWORD": mailbox.password,
            "CA_FILE": tmp_path / "ca.pem",
        }
        for key, value in settings.items():
            monkeypatch.setenv(f"CACHETALLY_SMTP_{key}", str(value))
        return mailbox

    yield start
    for controller in controllers:
        controller.stop()
