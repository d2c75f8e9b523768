"""The kind of each category, which says how its hits are treated."""

import re
from functools import lru_cache
from typing import get_args

from proxywatch.config.values import Kind

KINDS: tuple[Kind, ...] = get_args(Kind)
# A visit to one of these names its client whatever led to it, and is urgent if it got through.
GRAVE_KINDS = ("threat", "safeguarding")

# The names that UT1, Shallalist, HaGeZi, the Block List Project and the like give their lists. The first match wins.
_NAMES: tuple[tuple[Kind, str], ...] = (
    ("policy", r"educat|pedagog|recovery|\bhealth"),  # sexual_education, drug-recovery
    (
        "threat",
        r"malware|malici|phish|botnet|spyware|ransom|threat|cryptojack|coinminer|coinblock|stalkerware|virus|trojan"
        r"|exploit|compromis|badware|urlhaus|maltrail|infected|\b(?:tif|dga|c2|cnc|ddos|scams?|frauds?)\b"
        r"|\bfake\b(?! news)",
    ),
    (
        "safeguarding",
        r"adult|porn|nsfw|erotic|hentai|nudity|violen|ag+ress?i|self ?harm|suicide|extremis|terroris|radicali[sz]"
        r"|weapon|dangerous material|anorexi|\b(?:xxx|sex|drugs?|drogues?|hate|gore|csam|iwf)\b",
    ),
    (
        "policy",
        r"pira[ct]|warez|torrent|gambl|casino|\bgam(?:es?|ing)\b|social|stream|video|dating|\bchat|prox[yi]|vpn",
    ),
    (
        "adverts",
        r"advert|publicit|track|telemetr|analytic|banner|easy(?:list|privacy)|marketingware"
        r"|\b(?:ads?|adv|adservers?|adblock|adaway|adguard|popup ?ads|native)\b",
    ),
)


@lru_cache(maxsize=1024)
def kind_by_name(category: str) -> Kind | None:
    """Returns None for a name that tells nothing, such as `hosts`."""
    words = re.sub(r"[\W_]+|(?<=[a-z]{2})(?=[A-Z0-9])", " ", category).casefold()
    return next((kind for kind, pattern in _NAMES if re.search(pattern, words)), None)
