"""Sends a message to a target, through Apprise. Nothing that leaves here holds any part of the target's URL."""

import logging
import re
from urllib.parse import unquote

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

from proxywatch.base.errors import InputError
from proxywatch.base.words import printable
from proxywatch.config.schema import Config
from proxywatch.config.serving import Target
from proxywatch.review.messages import Message, Wording

_TIMEOUT = 30.0
_WORD = r"[^\W_]+"
# By default a message would carry pictures for its reader to fetch from Apprise's site.
_ASSET = AppriseAsset(app_id="proxywatch", app_desc="proxywatch", app_url="", image_url_mask="", image_url_logo="")


def wording_for(target: Target, config: Config) -> Wording:
    return Wording(config.zone, target.name_people, defanged=True, console=config.web.url)


def check_targets(config: Config) -> None:
    for target in config.notify:
        _open(target)


def send(target: Target, message: Message, is_urgent: bool = False) -> str | None:
    """Returns what went wrong, if the target did not take it."""
    service = _open(target)
    body = message.body(service[0].body_maxlen)
    level = NotifyType.FAILURE if is_urgent else NotifyType.INFO
    with service.notify(body, message.title, level, NotifyFormat.TEXT, timeout=_TIMEOUT) as result:
        if result:
            return None
        return _without_url(" ".join(entry.message for entry in result.logs()), target) or "it did not take the message"


def _open(target: Target) -> Apprise:
    logging.getLogger("apprise").propagate = False  # its own log quotes URLs
    service = Apprise(asset=_ASSET)
    # In a list, or Apprise would cut the URL at a comma or a space.
    if not service.add([target.url.get_secret_value()]):
        raise InputError(f"notify: Apprise can't use the URL of {target.name}; see its manual for {target.scheme}://")
    return service


def _without_url(text: str, target: Target) -> str:
    """There is no telling which part of a URL is its secret, so all its words go but for the names of its options."""
    url = re.sub(r"^\w+://|[?&]\w+=", " ", target.url.get_secret_value())
    secret = set(re.findall(_WORD, f"{url} {unquote(url)}".casefold()))
    return printable(re.sub(_WORD, lambda word: "*" if word[0].casefold() in secret else word[0], text))[:300]
