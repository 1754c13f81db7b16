"""The words that qualify a decision. Each stage names its own; docs/protocol.md lists them all."""

from functools import cache

from notchcast.engine import occupancy, sensing, transmit

_OWN = {
    "restarted": "The pulse count started again, so patterns are being matched to it.",
    "held": "The notch is the one chosen for a whole coherent interval.",
}
RESTARTED, HELD = 1, 2

_STAGES = (_OWN, sensing.FLAGS, occupancy.FLAGS, transmit.FLAGS)
FLAGS = {name: meaning for stage in _STAGES for name, meaning in stage.items()}


@cache
def flag_names(own: int, sensed: int, predicted: int, transmitted: int) -> tuple[str, ...]:
    return tuple(
        name
        for stage, bits in zip(_STAGES, (own, sensed, predicted, transmitted), strict=True)
        for bit, name in enumerate(stage)
        if bits >> bit & 1
    )
