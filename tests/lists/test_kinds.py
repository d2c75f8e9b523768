import pytest

from proxywatch.lists.kinds import kind_by_name

NAMES = {
    "threat": "malware phishing cryptojacking stalkerware tif tif.medium spyware MalwareDomains ransomware dga7 fake",
    "safeguarding": "adult porn nsfw violence agressif aggressive drugs drogue self-harm self_harm dangerous_material",
    "policy": "games gambling social_networks anti.piracy sexual_education torrent-trackers ads-and-gambling",
    "adverts": "ads adv publicite tracker tracking popupads native.amazon marketingware easylist",
    None: "hosts pro ultimate downloads adventure artifacts fakenews sussex whatever",
}


@pytest.mark.parametrize("kind", NAMES)
def test_kind_is_known_from_the_names_that_public_lists_use(kind):
    assert {name: kind_by_name(name) for name in NAMES[kind].split()} == dict.fromkeys(NAMES[kind].split(), kind)
