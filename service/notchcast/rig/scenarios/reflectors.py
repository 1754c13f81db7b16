"""What the radar's own pulses come back from. Powers are per sample, over the receiver's noise,
for a pulse at full scale."""

from pydantic import Field

from notchcast.config.base import Section

LAST_DELAY = 3072  # the receive window is this much longer than the pulse


class Reflector(Section):
    delay: float = Field(ge=0, le=LAST_DELAY, description="In samples.")
    doppler: float = Field(ge=-0.5, le=0.5, description="Over the mean pulse rate.")
    snr_db: float = Field(default=-25, ge=-80, le=60, description="Before any integration.")


class Clutter(Section):
    cnr_db: float = Field(default=55, ge=-50, le=80, description="Before any integration.")
    spread: float = Field(
        default=0.005, ge=0, le=0.05, description="Its Doppler spectrum's σ, over the pulse rate."
    )
