"""What emitters and bearing paths share: they can appear and vanish."""

from typing import Self

from pydantic import Field, model_validator

from notchcast.config.base import Section


class Lifetime(Section):
    start: int = Field(default=0, ge=0, description="The pulse on which it appears.")
    stop: int | None = Field(default=None, description="The pulse on which it is gone.")

    @model_validator(mode="after")
    def _stops_after_it_starts(self) -> Self:
        if self.stop is not None and self.stop <= self.start:
            raise ValueError(f"stop must come after start, which is {self.start}")
        return self

    def alive(self, pulses: int) -> range:
        """The pulses, out of the first `pulses`, on which it is there."""
        return range(pulses)[self.start : self.stop]
