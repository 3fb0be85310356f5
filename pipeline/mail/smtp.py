"""Hands messages to a mail server, over TLS with a verified certificate unless told otherwise."""

import os
import smtplib
import socket
import ssl
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from email.headerregistry import Address
from email.message import EmailMessage

import msgspec

from ..config import Email
from ..errors import CachetallyError
from .addresses import parse_addresses

PASSWORD_VARIABLE = "CACHETALLY_SMTP_PASSWORD"
TOKEN_VARIABLE = "CACHETALLY_SMTP_TOKEN"
SERVER_KEYS = ("host", "port", "security", "username", "sender", "ca_file")
PORTS = {"starttls": 587, "tls": 465, "none": 25}
TIMEOUT_SECONDS = 30


class Client(smtplib.SMTP):
    """Gives each reply a deadline. A socket's own timeout starts again with every byte."""

    def getreply(self) -> tuple[int, bytes]:
        is_late = threading.Event()

        def hang_up() -> None:
            is_late.set()
            with suppress(OSError, TypeError):  # it was closed meanwhile
                socket.socket.shutdown(self.sock, socket.SHUT_RDWR)  # type: ignore[arg-type]

        deadline = threading.Timer(TIMEOUT_SECONDS, hang_up)
        deadline.start()
        try:
            return super().getreply()
        finally:
            deadline.cancel()
            if is_late.is_set():
                self.close()
                raise TimeoutError


class TlsClient(Client, smtplib.SMTP_SSL):
    pass


def with_environment(settings: Email) -> Email:
    """Return the settings with each CACHETALLY_SMTP_* variable laid over its key."""
    for key in SERVER_KEYS:
        variable = f"CACHETALLY_SMTP_{key.upper()}"
        if value := os.environ.get(variable):
            try:
                merged = msgspec.structs.asdict(settings) | {key: value}
                settings = msgspec.convert(merged, Email, strict=False)
            except msgspec.ValidationError as error:
                raise CachetallyError(f"{variable}: {error}") from error
    return settings


def sender_of(settings: Email) -> Address:
    """Return the From address: the sender, else a user name that is an address."""
    username = settings.username or ""
    sender = settings.sender or (username if "@" in username else "cachetally@localhost")
    return parse_addresses(sender)[0]


def send(settings: Email, messages: Sequence[EmailMessage]) -> None:
    """Send every message that the server will take, then fail if it refused any recipient."""
    refused: dict[str, str] = {}
    with session(settings) as server:
        for message in messages:
            try:
                replies = server.send_message(message)
            except smtplib.SMTPRecipientsRefused as error:
                replies = error.recipients
            except smtplib.SMTPResponseException as error:
                replies = {str(message["To"]): (error.smtp_code, error.smtp_error)}  # type: ignore[dict-item]
            refused |= {address: quote(*reply) for address, reply in replies.items()}
    if refused:
        details = "; ".join(f"{address} ({reply})" for address, reply in refused.items())
        raise CachetallyError(f"{settings.host} refused the e-mail to {details}")


@contextmanager
def session(settings: Email) -> Iterator[smtplib.SMTP]:
    """Connect, secure the connection and log in."""
    if not settings.host:
        raise CachetallyError(
            "No mail server is set. Set CACHETALLY_SMTP_HOST, or host under [email] in the config."
        )
    host, port = settings.host, settings.port or PORTS[settings.security]
    variable = TOKEN_VARIABLE if os.environ.get(TOKEN_VARIABLE) else PASSWORD_VARIABLE
    secret = secret_in(variable, settings)
    # Without a context of ours, smtplib accepts any certificate.
    context = trust(settings.ca_file)
    try:
        server = (
            TlsClient(host, port, timeout=TIMEOUT_SECONDS, context=context)
            if settings.security == "tls"
            else Client(host, port, timeout=TIMEOUT_SECONDS)
        )
        with server:
            if settings.security == "starttls":
                server.starttls(context=context)
            if variable == TOKEN_VARIABLE:
                server.ehlo_or_helo_if_needed()
                greeting = f"user={settings.username}\x01auth=Bearer {secret}\x01\x01"
                # A challenge is a refusal with its details, and is answered with an empty line.
                server.auth("XOAUTH2", lambda challenge=None: "" if challenge else greeting)
            elif settings.username:
                server.login(settings.username, secret)
            yield server
    except (OSError, UnicodeError, OverflowError) as error:
        raise CachetallyError(
            f"Could not send e-mail through {host}:{port}: {why(error, variable)}"
        ) from None


def secret_in(variable: str, settings: Email) -> str:
    """Return the password or token, if the settings allow a safe login with it."""
    secret = os.environ.get(variable, "")
    if not settings.username:
        if secret:
            raise CachetallyError(
                f"{variable} is set and no user name is. "
                "Set CACHETALLY_SMTP_USERNAME, or username under [email] in the config."
            )
    elif settings.security == "none":
        raise CachetallyError(
            'Logging in with security "none" would send the password or token in the clear. '
            'Use "starttls" or "tls", or leave the user name out.'
        )
    elif not secret:
        raise CachetallyError(
            f"Set {PASSWORD_VARIABLE} to the password of {settings.username}, "
            f"or {TOKEN_VARIABLE} to an OAuth access token."
        )
    elif not (secret + settings.username).isascii():
        raise CachetallyError(f"The mail server's user name and {variable} must be ASCII.")
    return secret


def trust(ca_file: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise CachetallyError(f"Could not read the certificates in {ca_file}: {error}") from error


def why(error: Exception, variable: str) -> str:
    """Return what went wrong and what to try."""
    match error:
        case ssl.SSLCertVerificationError():
            return (
                f"its certificate is not trusted ({error.verify_message}). If a private authority "
                "signed it, set CACHETALLY_SMTP_CA_FILE, or ca_file under [email] in the config."
            )
        case ssl.SSLError():
            return (
                f'TLS failed ({error.reason}). If this port begins in plain text, use "starttls".'
            )
        case smtplib.SMTPAuthenticationError():
            # The reply is left out, as some servers repeat in it what they were sent.
            return f"it refused the login ({error.smtp_code}). Check {variable}."
        case smtplib.SMTPResponseException():
            return quote(error.smtp_code, error.smtp_error)
        case smtplib.SMTPServerDisconnected() | TimeoutError():
            is_late = isinstance(error, TimeoutError) or isinstance(error.__context__, TimeoutError)
            fault = f"it did not answer within {TIMEOUT_SECONDS:g} seconds" if is_late else error
            return f'{fault}. If this port begins with TLS, as 465 does, set security to "tls".'
    return str(error)


def quote(code: int, reply: bytes | str) -> str:
    text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    return f"{code} {text!r}"
