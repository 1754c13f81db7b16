"""The band and its sub-channels."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from notchcast.config.base import Section

_MOST_CELLS = 1024  # the OS-ELM's update costs their square: here, a quarter of a millisecond
_Carrier = Annotated[float, Field(gt=0, le=1e15)]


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
    center_hz: float = Field(
        default=10e9, gt=0, le=1e15, description="The carrier, unless an observation names another."
    )
    channels: int = Field(default=16, ge=1, le=256, description="Sub-channels, M; 0 is the lowest.")

    tuning_range_hz: tuple[_Carrier, _Carrier] | None = Field(
        default=None, description="[lowest, highest] carrier, for a radar that retunes."
    )

    @property
    def channel_hz(self) -> float:
        return self.bandwidth_hz / self.channels

    @property
    def carriers_hz(self) -> tuple[float, float]:
        """The lowest and the highest."""
        return self.tuning_range_hz or (self.center_hz, self.center_hz)

    @property
    def cells_below(self) -> int:
        """The range is cut into cells that carry on the sub-channels at `center_hz`."""
        return self._cells_in(self.center_hz - self.carriers_hz[0])

    @property
    def range_cells(self) -> int:
        above = self._cells_in(self.carriers_hz[1] - self.center_hz)
        return self.cells_below + self.channels + above

    @property
    def range_start_hz(self) -> float:
        """The lower edge of the first cell."""
        return self.center_hz - self.bandwidth_hz / 2 - self.cells_below * self.channel_hz

    def _cells_in(self, span_hz: float) -> int:
        return math.ceil(round(span_hz / self.channel_hz, 6))

    @model_validator(mode="after")
    def _can_be_tuned(self) -> Self:
        lowest_hz, highest_hz = self.carriers_hz
        if not lowest_hz <= self.center_hz <= highest_hz:
            raise ValueError(
                f"tuning_range_hz is [lowest, highest], and holds center_hz, {self.center_hz:.10g}"
            )
        if self.range_cells > _MOST_CELLS:
            raise ValueError(
                f"tuning_range_hz spans {self.range_cells} sub-channels' widths, and the limit is "
                f"{_MOST_CELLS}; narrow it, or lower channels"
            )
        return self

    @model_validator(mode="after")
    def _fits_the_sample_rate(self) -> Self:
        if self.sample_rate_hz < self.bandwidth_hz:
            raise ValueError(
                f"raise sample_rate_hz to at least {self.bandwidth_hz:g}, the bandwidth"
            )
        return self
