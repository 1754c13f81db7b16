"""The band and its sub-channels."""

from typing import Self

from pydantic import Field, model_validator

from notchcast.config.base import Section


class Band(Section):
    bandwidth_hz: float = Field(
        default=100e6,
        ge=1e-3,
        le=1e15,
        description="Split into equal sub-channels over [-B/2, B/2).",
    )
    sample_rate_hz: float = Field(
        default_factory=lambda band: band.get("bandwidth_hz"),
        ge=1e-3,
        le=1e15,
        description="Of the transmit samples. Defaults to the bandwidth; never below it.",
    )
    center_hz: float = Field(default=10e9, gt=0, le=1e15, description="The carrier.")
    channels: int = Field(default=16, ge=1, le=256, description="Sub-channels, M; 0 is the lowest.")

    @model_validator(mode="after")
    def _fits_the_sample_rate(self) -> Self:
        if self.sample_rate_hz < self.bandwidth_hz:
            raise ValueError(
                f"raise sample_rate_hz to at least {self.bandwidth_hz:g}, the bandwidth"
            )
        return self
