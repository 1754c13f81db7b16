"""How a spectrum becomes busy and idle sub-channels."""

from typing import Annotated, Literal

from pydantic import Field

from notchcast.config.base import Section


class Sensing(Section):
    noise_power: float | None = Field(
        default=None,
        ge=1e-300,
        le=1e38,  # the most that a spectrum's float32 holds
        description="Mean noise power per bin in the passband, linear, for observations that give "
        "none. Unset, it is tracked.",
    )
    noise_spectrum: tuple[Annotated[float, Field(ge=1e-45, le=1e38)], ...] | None = Field(
        default=None,
        min_length=1,
        max_length=2**16,
        description="The receiver's own noise: a mean of many spectra with no signal, in their "
        "unit and order, of any length. It fixes the floor's shape and starts its level. "
        "Unset, both are learned.",
    )
    rule: Literal["neyman-pearson", "posterior"] = Field(
        default="neyman-pearson",
        description="Busy above the threshold for `false_alarm_rate`, or when interference is "
        "more probable than not.",
    )
    false_alarm_rate: float = Field(
        default=1e-4, ge=1e-15, le=0.25, description="Chance that an idle sub-channel reads busy."
    )
    prior_busy: float = Field(
        default=0.1,
        ge=1e-6,
        le=0.9,
        description="For the posterior rule: the chance of interference before sensing.",
    )
    averages: float | None = Field(
        default=None,
        ge=1,
        le=1e9,
        description="Independent spectra averaged into each one sent. Unset, it is measured.",
    )
    margin_db: float = Field(
        default=1.5,
        ge=0,
        le=100,
        description="The least rise over the noise floor that counts as busy.",
    )
