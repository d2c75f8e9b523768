"""Puts the console together, and holds what is true of every page."""

import secrets
from collections.abc import Callable
from urllib.parse import urlsplit

from flask import Flask, Response, abort, g, render_template, request
from flask_wtf.csrf import CSRFError, CSRFProtect
from werkzeug.exceptions import HTTPException

from proxywatch.base.errors import InputError, ProxywatchError
from proxywatch.config.schema import Config
from proxywatch.review.templates import jinja_options
from proxywatch.web import alerts, decisions, login, lookup, people, proposals, today
from proxywatch.web.filters import FILTERS, GLOBALS

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "X-DNS-Prefetch-Control": "off",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def create_app(current_config: Callable[[], Config]) -> Flask:
    web = current_config().web
    app = Flask(__name__)
    app.config.update(
        SECRET_KEY=secrets.token_bytes(32),  # kept nowhere, so a restart logs everyone out
        SESSION_COOKIE_NAME="proxywatch",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=(web.url or "").startswith("https:"),
        WTF_CSRF_TIME_LIMIT=None,  # a form lasts as long as its login
    )
    app.jinja_options = jinja_options()
    app.jinja_env.filters.update(FILTERS)
    app.jinja_env.globals.update(GLOBALS)
    hosts = {"localhost", "127.0.0.1", "::1", web.listen and web.listen.host, urlsplit(web.url or "").hostname} - {None}

    @app.before_request
    def begin() -> None:
        g.config, g.account = current_config(), None
        # Flask's own TRUSTED_HOSTS can't match an IPv6 address.
        if urlsplit(f"//{request.host}").hostname not in hosts:
            abort(
                Response("The console is not known by this name. Set web.url in the config.\n", 400, None, "text/plain")
            )

    @app.get("/health")
    def health() -> Response:
        return Response("ok\n", mimetype="text/plain")

    app.after_request(_add_headers)
    app.register_error_handler(HTTPException, _refusal)
    app.register_error_handler(ProxywatchError, _failure)
    login.install(app)
    CSRFProtect(app)
    decisions.install(app)
    proposals.install(app)
    for module in (today, alerts, lookup, people):
        app.register_blueprint(module.pages)
    # Or the first visit to each page would wait for it.
    for name in app.jinja_env.list_templates():
        app.jinja_env.get_template(name)
    return app


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"
    return response


def _refusal(error: HTTPException) -> tuple[str, int]:
    said = "That form is out of date, so nothing was changed." if isinstance(error, CSRFError) else error.description
    return render_template("error.html", title=error.name, said=said), error.code or 500


def _failure(error: ProxywatchError) -> tuple[str, int]:
    # The message may name the state's files.
    said = str(error) if g.account else "The console can't read its accounts. `proxywatch users list` says why."
    status = 400 if isinstance(error, InputError) else 503
    return render_template("error.html", title="That did not work", said=said), status
