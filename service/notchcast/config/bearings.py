"""How bearings are tracked and predicted."""

from typing import Literal

from pydantic import Field

from notchcast.config.base import Section


class Bearings(Section):
    model: Literal["ensemble", "oselm", "article", "react"] | None = Field(
        default=None, description="The predictor of bearings. By default, `prediction.model`."
    )
    drop_after_misses: int = Field(
        default=20,
        ge=1,
        le=10**9,
        description="A track ends when this many measurements in a row have not seen it. "
        "Pulses that measure no bearings do not count.",
    )
