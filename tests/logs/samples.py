"""Lines in each dialect, written from the fields of a request."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote
from zoneinfo import ZoneInfo

import pytest

from proxywatch.config.schema import Source
from proxywatch.logs.dialects import isa_fields
from proxywatch.logs.options import LogOptions
from proxywatch.logs.parse import parse
from proxywatch.names.clients import ClientSet
from proxywatch.review.survey import survey

SHARED_LOGS = Path(__file__).parents[3] / "shared" / "logs"
needs_shared_logs = pytest.mark.skipif(not SHARED_LOGS.is_dir(), reason="the real logs in ../shared/logs are absent")

TMG = (*isa_fields.ISA_2004, "ThreatName", "UrlCategory", "UrlDestHost")


@dataclass(frozen=True)
class Visit:
    time: datetime = datetime(2026, 9, 8, 7, 1, 41, tzinfo=UTC)
    client: str = "10.0.4.36"
    user: str | None = "CAMPUS\\asha"
    host: str = "www.maps.example"
    ip: str = "203.0.113.60"
    port: int = 80
    tunnel: bool = False
    denied: bool = False
    path: str = "/"
    agent: str = "Mozilla/5.0 (X11) AppleWebKit/537.36 (KHTML, like Gecko)"
    referer_host: str = "search.example"
    uploaded: int = 400
    downloaded: int = 9000
    duration_ms: int = 84

    @property
    def url(self):
        port = "" if self.port == 80 else f":{self.port}"
        return f"{self.host}:{self.port}" if self.tunnel else f"http://{self.host}{port}{self.path}"

    @property
    def method(self):
        return "CONNECT" if self.tunnel else "GET"


RECORD = Visit()


def _isa_values(visit):
    return {
        "c-ip": visit.client,
        "cs-username": visit.user or "anonymous",
        "c-agent": visit.agent,
        "sc-authenticated": "Y",
        "date": f"{visit.time:%Y-%m-%d}",
        "time": f"{visit.time:%H:%M:%S}",
        "s-svcname": "w3proxy",
        "cs-referred": f"https://{visit.referer_host}/?q=secret",
        "r-ip": visit.ip,
        "r-port": visit.port,
        "time-taken": visit.duration_ms,
        "cs-bytes": visit.uploaded,
        "sc-bytes": visit.downloaded,
        "cs-protocol": "SSL-tunnel" if visit.tunnel else "http",
        "s-operation": visit.method,
        "cs-uri": visit.url,
        "cs-mime-type": "text/html",
        "s-object-source": "Inet",
        "sc-status": 12202 if visit.denied else 200,
        "rule": "Web, all users",
        "error-info": "0x0",
        "action": "Denied" if visit.denied else "Allowed",
    }


def header(names=TMG):
    return "#Fields: " + "\t".join(names) + "\n"


def w3c(visit=RECORD, names=TMG, **changes):
    values = _isa_values(visit) | {name.replace("_", "-"): value for name, value in changes.items()}
    return "\t".join(str(values.get(name.lower(), "-")) for name in names) + "\n"


def isa_native(visit=RECORD, names=isa_fields.ISA_2004, zone="UTC", **changes):
    local = visit.time.astimezone(ZoneInfo(zone))
    stamp = {"date": f"{local.month}/{local.day}/{local.year}", "time": f"{local.hour}:{local:%M:%S}"}
    return w3c(visit, names, **stamp | changes).replace("\t", ", ")


def _squid_user(visit):
    return quote(visit.user or "-", safe="\\ ").replace("\\", "\\\\")


def _squid_result(visit):
    return ("TCP_DENIED", 403) if visit.denied else ("TCP_MISS", 200)


def squid(visit=RECORD, result=None, peer=None, url=None):
    result = result or "{}/{}".format(*_squid_result(visit))
    return (
        f"{visit.time.timestamp():.3f} {visit.duration_ms:6} {visit.client} {result} {visit.downloaded} "
        f"{visit.method} {url or visit.url} {_squid_user(visit)} {peer or f'HIER_DIRECT/{visit.ip}'} text/html\n"
    )


def common(visit=RECORD, more=""):
    result, status = _squid_result(visit)
    local = visit.time.astimezone(ZoneInfo("America/St_Johns"))
    return (
        f'{visit.client} - {_squid_user(visit)} [{local:%d/%b/%Y:%H:%M:%S %z}] "{visit.method} {visit.url} HTTP/1.1" '
        f"{status} {visit.downloaded} {more}{result}:HIER_DIRECT\n"
    )


def combined(visit=RECORD):
    return common(visit, f'"https://{visit.referer_host}/?q=secret" "{visit.agent}" ')


def through_syslog(text, prefix="Sep  8 07:01:41 proxy1 squid[812]: "):
    return "".join(prefix + line.replace("\t", "#011") + "\n" for line in text.split("\n")[:-1])


def parsed(text, **options):
    return parse(text if isinstance(text, bytes) else text.encode(), "", LogOptions(**options))


def notes_on(folder, text, **options):
    """Returns what `check` says of a log."""
    (folder / "access.log").write_text(text)
    source = Source.model_validate({"path": folder / "access.log", **options}, context={"folder": folder})
    return "\n".join(survey(source, ClientSet([])))


def request(text, **options):
    result = parsed(text, **options)
    assert result.rejected.rows() == []
    (only,) = result.requests.to_dicts()
    return only


def w3c_request(visit=RECORD, names=TMG, **changes):
    return request(header(names) + w3c(visit, names, **changes))
