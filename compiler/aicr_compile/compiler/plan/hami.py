"""HAMi's view of a node: its registered cards, and those that are cordoned."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from aicr_compile.core.names import HAMI_CORDON, HAMI_REGISTER, split_list

HAMI_VERSION = "hamiVersion"  # the parameter
_FIRST_WITH_CORDON = (2, 10)


class Card(NamedTuple):
    """One GPU, as HAMi registered it."""

    uuid: str
    type: str
    healthy: bool
    mode: str
    cores: int


class Hami(NamedTuple):
    """What HAMi's annotations say of a node."""

    cards: tuple[Card, ...]
    cordoned: tuple[str, ...]
    # Whether HAMi keeps pods off the cordoned cards. None where its version is not known.
    honours_cordon: bool | None

    def refusal(self, wanted: int) -> str | None:
        """Why `wanted` whole cards cannot be had, in HAMi's own words."""
        if wanted > len(self.cards):
            return f"NodeInsufficientDevice ({len(self.cards)} cards registered, {wanted} needed)"
        cordoned = [card.uuid for card in self.cards if self._state(card) == "CardCordoned"]
        if cordoned and self.honours_cordon is False:
            return f"its HAMi is older than v2.10.0 and ignores the cordon, so {cordoned[0]} is in service"
        reasons = Counter(map(self._state, self.cards))
        if reasons[_FITS] >= wanted:
            return None
        return ", ".join(sorted(f"{number}/{len(self.cards)} {reason}" for reason, number in reasons.items()))

    def _state(self, card: Card) -> str:
        if not card.healthy:
            return "CardNotHealth"
        if card.uuid in self.cordoned:
            return "CardCordoned"
        return "CardTypeMismatch" if card.mode == "mig" else _FITS


_FITS = "AllocatedCardsInsufficientRequest"  # HAMi's name for the cards that would have served


def read_hami(annotations: Mapping[str, str], version: str) -> Hami | None:
    """Raises ValueError for a malformed registration. `version` is HAMi's, or empty."""
    if HAMI_REGISTER not in annotations:
        return None
    text = annotations[HAMI_REGISTER].strip()
    is_json = text.startswith(("[", "{"))
    cards = _from_json(text) if is_json else _from_text(text)
    if len({card.uuid for card in cards}) < len(cards):
        raise ValueError("a card is listed twice")
    # Only releases up to v2.7.1 register as text, whatever version the inventory or the user gives.
    honours_cordon = _has_cordon(version) if is_json else False
    return Hami(tuple(cards), tuple(split_list(annotations.get(HAMI_CORDON, ""))), honours_cordon)


def _has_cordon(version: str) -> bool | None:
    """None for a tag such as `latest`, and for a release candidate."""
    match = re.fullmatch(r"v?(\d{1,4})\.(\d{1,4})(?:\.\d{1,4})?", version)
    return (int(match[1]), int(match[2])) >= _FIRST_WITH_CORDON if match else None


def _from_json(text: str) -> list[Card]:
    try:
        entries = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not valid JSON ({error})") from None
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise ValueError("expected a JSON list of cards")

    def field(entry: dict[str, Any], name: str, zero: Any) -> Any:
        value = entry.get(name, zero)  # HAMi omits zero values, so a card with no `health` is unhealthy
        if type(value) is not type(zero) or (name == "id" and not (value and value.isprintable())):
            raise ValueError(f"a card's `{name}` cannot be {value!r}")
        return value

    zeros = (("id", ""), ("type", ""), ("health", False), ("mode", ""), ("devcore", 0))
    return [Card(*(field(entry, name, zero) for name, zero in zeros)) for entry in entries]


def _from_text(text: str) -> list[Card]:
    if text and ":" not in text:
        raise ValueError("each card must end in ':'")
    cards = []
    for entry in filter(None, text.split(":")):
        fields = entry.split(",")
        if len(fields) not in (7, 9):
            raise ValueError(f"a card has {len(fields)} fields, not 7 or 9")
        uuid, slots, memory, cores, kind, _, health, *rest = fields
        if (
            not uuid
            or not (slots + memory + cores).isdecimal()
            or not cores
            or health not in ("true", "false")
        ):
            raise ValueError(f"cannot read the card {entry!r}")
        cards.append(Card(uuid, kind, health == "true", rest[1] if rest else "hami-core", int(cores[:9])))
    return cards
