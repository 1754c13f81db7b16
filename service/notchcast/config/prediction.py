"""How busy sub-channels are predicted."""

from typing import Literal

from pydantic import Field

from notchcast.config.base import Section
from notchcast_protocol.limits import MAX_LEAD


class Prediction(Section):
    lead: int = Field(
        default=1, ge=1, le=MAX_LEAD, description="Observing pulse n decides pulse n + lead."
    )
    model: Literal["ensemble", "oselm", "article", "react"] = Field(
        default="ensemble",
        description="The predictor of busy sub-channels. The others are there to compare with.",
    )
    seed: int = Field(
        default=0, ge=0, lt=2**64, description="Of the OS-ELM's random input weights."
    )
