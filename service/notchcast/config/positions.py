"""How emitter positions are forecast."""

from pydantic import Field

from notchcast.config.base import Section


class Positions(Section):
    train: bool = Field(
        default=True, description="Let the worker fit a model to each emitter's track."
    )
    coast_pulses: int = Field(
        default=100,
        ge=0,
        le=10**9,
        description="An emitter is dropped after this many pulses without a position, "
        "or after five of its usual intervals if that is longer.",
    )
    first_coast_pulses: int = Field(
        default=100_000,
        ge=0,
        le=10**9,
        description="The same for an emitter reported only once, whose interval is unknown.",
    )
    first_sigma_deg: float = Field(
        default=1.0,
        gt=0,
        le=90,
        description="The sigma of a bearing until five distinct positions have shown its errors.",
    )
