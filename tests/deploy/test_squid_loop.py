"""The whole loop, with the real Squid and the real daemon."""

import time

from proxywatch.visits.pages import PAUSE
from tests.support.deployment import eventually
from tests.support.programs import needs
from tests.support.review import Office
from tests.support.squid import squid_in_a_folder

REFUSED, SIMILAR, INNOCENT = "www.mp3fine.example", "www.mp3fine2.example", "news.example"


@needs("squid")
def test_a_site_tried_after_a_refusal_is_proposed_approved_and_then_refused(tmp_path):
    with squid_in_a_folder() as squid:
        export = squid.folder / "approved.txt"
        office = Office(
            tmp_path,
            sources=[{"path": str(squid.folder / "access.log*")}],
            exports=[{"format": "squid", "path": str(export)}],
        )
        rules = f'acl unwanted dstdomain .mp3fine.example\nacl approved dstdomain "{export}"\n'
        squid.configure(f"{rules}http_access deny unwanted\nhttp_access deny approved", (REFUSED, SIMILAR, INNOCENT))

        with office.running(umask=0o027), squid.running():
            assert squid.get(REFUSED) == 403
            time.sleep(PAUSE / 1000 + 0.2)  # any sooner, and the next site would be part of the refused page
            assert squid.get(SIMILAR) == 200
            squid.tell("rotate")
            eventually((squid.folder / "access.log.0").exists)
            assert squid.get(SIMILAR, "/song.mp3") == 200

            eventually(lambda: office.proposals().get("mp3fine2.example", {}).get("downloaded", 0) > 6_000_000)
            assert [(alert["host"], alert["severity"]) for alert in office.alerts()] == [(REFUSED, "info")]

            assert office.command("proposals", "approve", "mp3fine2.example").returncode == 0
            assert squid.complaints() == []
            squid.tell("reconfigure")
            eventually(lambda: squid.get(SIMILAR) == 403)
            assert squid.get(INNOCENT) == 200
            assert office.proposals() == {}
