"""Each way in which Squid logs a refusal, from the line to its alert and its window."""

import pytest

from proxywatch.service.log import silence_logging
from proxywatch.service.replay import replay
from tests.support.deployment import Deployment

HANDSHAKE = "NONE_NONE/200 0 CONNECT {}:443 - HIER_NONE/- -"
REFUSALS = {
    "terminated": [HANDSHAKE + " {} terminate"],
    "intercepted": ["NONE_NONE/000 0 CONNECT 203.0.113.9:443 - HIER_NONE/- - {} terminate"],
    "bumped": [HANDSHAKE, "TCP_DENIED/403 3413 GET https://{}/ - HIER_NONE/- text/html"],
    "redirected": ["TCP_REDIRECT/302 245 CONNECT {}:443 - HIER_NONE/- -"],
    "icapblocked": ["NONE_NONE/200 211 GET http://{}/ - HIER_NONE/- text/html"],
    "parentrefused": [HANDSHAKE, "TCP_TUNNEL/403 0 CONNECT {}:443 - FIRSTUP_PARENT/10.0.0.2 -"],
    "rewritten": ['TCP_MISS/200 900 GET http://10.0.0.9/no - HIER_DIRECT/10.0.0.9 text/html 99 "-" "-" {} - - -'],
}
NEXT_TRY = [
    "TCP_MISS/200 20000 GET http://www.{}2.example/ - HIER_DIRECT/203.0.113.7 text/html",
    "TCP_MISS/200 6000000 GET http://www.{}2.example/a.mp3 - HIER_DIRECT/203.0.113.7 audio/mpeg",
]


@pytest.mark.parametrize("is_listed", [True, False])
def test_each_refusal_opens_a_window_and_alerts_quietly_if_listed(tmp_path, is_listed):
    sites = [f"{kind}.example" for kind in REFUSALS]
    lines = []
    for number, (kind, refusal) in enumerate(REFUSALS.items(), 1):
        timed = [(0, line.replace("{}", f"www.{kind}.example")) for line in refusal]
        timed += [(20 * step, line.format(kind)) for step, line in enumerate(NEXT_TRY, 1)]
        lines += [f"{1788850000 + number * 3600 + second}.000 5 10.0.1.{number} {line}\n" for second, line in timed]
    school = Deployment(tmp_path, sites if is_listed else ["other.example"])
    (log := school.logs / "access.log").write_text("".join(lines))
    silence_logging()
    replay(school.config, [log])
    assert school.told("site", "severity") == [(site, "info") for site in sites if is_listed]
    assert set(school.proposals()) == {f"{kind}2.example" for kind in REFUSALS}
