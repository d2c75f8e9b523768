"""Logging in and out. Every page but this one needs a login."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from flask import Flask, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from limits import parse
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

from proxywatch.review.accounts import account_name, authenticate
from proxywatch.service.log import log
from proxywatch.store.accounts import Account, read_accounts
from proxywatch.web.context import config, own_page
from proxywatch.web.filters import this_page

_OPEN_TO_ALL = ("login", "static", "health")
_IDLE, _LONGEST = 3600.0, 12 * 3600.0
_FAILURES_FOR_A_NAME, _FAILURES_FROM_AN_ADDRESS = parse("5 per 5 minutes"), parse("20 per 5 minutes")


@dataclass
class _Login:
    account: Account
    began: float
    used: float


class Logins:
    """The cookie holds only a token for one of these, so a copy of it is worthless once its login has ended."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._by_token: dict[str, _Login] = {}

    def begin(self, account: Account) -> str:
        token = secrets.token_urlsafe()
        self._by_token[token] = _Login(account, self._clock(), self._clock())
        return token

    def end(self, token: str) -> None:
        self._by_token.pop(token, None)

    def account_of(self, token: str, state_dir: Path) -> Account | None:
        """A login also ends when its account is removed or gets a new password."""
        now = self._clock()
        for old, login in list(self._by_token.items()):
            if now > min(login.used + _IDLE, login.began + _LONGEST):
                self.end(old)
        own = self._by_token.get(token)
        if not own or read_accounts(state_dir).get(own.account.name) != own.account:
            return None
        own.used = now
        return own.account


def install(app: Flask) -> None:
    logins, attempts = Logins(), MovingWindowRateLimiter(MemoryStorage())

    @app.before_request
    def require_login() -> ResponseReturnValue | None:
        if request.endpoint in _OPEN_TO_ALL:
            return None
        g.account = logins.account_of(session.get("login", ""), config().state_dir)
        back = this_page() if request.method == "GET" and request.path != "/" else None
        return None if g.account else redirect(url_for("login", back=back))

    @app.route("/login", methods=["GET", "POST"])
    def login() -> ResponseReturnValue:
        if request.method != "POST":
            return _form()
        name, address = account_name(request.form["name"])[:100], request.remote_addr or ""
        # Counted before the password is checked, so that attempts made side by side can't slip past.
        if not (attempts.test(_FAILURES_FROM_AN_ADDRESS, address) and attempts.hit(_FAILURES_FOR_A_NAME, name)):
            return _form("Too many failed attempts. Try again in five minutes."), 429
        if not (account := authenticate(config().state_dir, name, request.form["password"])):
            attempts.hit(_FAILURES_FROM_AN_ADDRESS, address)
            log.warning("login failed")  # what was typed as a name may be a password
            return _form("The name or the password is wrong."), 401
        attempts.clear(_FAILURES_FOR_A_NAME, name)
        session.clear()
        session["login"] = logins.begin(account)
        log.info("logged in", account=account.name)
        return redirect(own_page(), 303)

    @app.post("/logout")
    def logout() -> ResponseReturnValue:
        logins.end(session["login"])
        session.clear()
        return redirect(url_for("login"), 303)


def _form(error: str | None = None) -> str:
    has_accounts = bool(read_accounts(config().state_dir))
    return render_template("login.html", error=error, back=own_page(), has_accounts=has_accounts)
