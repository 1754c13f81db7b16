"""The antenna array, and how angles are written."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from notchcast.config.base import Section

Decibels = Annotated[float, Field(ge=-100, le=100)]
Degrees = Annotated[float, Field(ge=-720, le=720)]
Wavelengths = Annotated[float, Field(ge=-1e6, le=1e6)]
Phase = Annotated[float, Field(ge=-1e9, le=1e9)]  # degrees, perhaps unwrapped
Amplitude = Annotated[float, Field(le=1e9)]


class Convention(NamedTuple):
    """angle = broadside_deg + sense·azimuth, where azimuth turns from broadside toward +x."""

    broadside_deg: float
    sense: float
    phase: str  # for `describe`: an element at x has the phase 2πx·phase(angle)


CONVENTIONS = {
    "broadside": Convention(0.0, 1.0, "-sin"),
    "matlab": Convention(0.0, -1.0, "sin"),
    "endfire": Convention(90.0, -1.0, "-cos"),
}


def _broadside_deg(array: dict[str, Any]) -> float:
    return CONVENTIONS[array.get("convention", "broadside")].broadside_deg


class Array(Section):
    elements: int = Field(default=16, ge=1, le=1024, description="Elements, Q.")
    spacing_wavelengths: float = Field(default=0.5, gt=0, le=1000, description="At the carrier.")
    positions_wavelengths: tuple[Wavelengths, ...] | None = Field(
        default=None, description="Each element's place on the axis, in place of an even spacing."
    )
    gains_db: tuple[Decibels, ...] | None = Field(
        default=None, description="Each element's measured gain."
    )
    phases_deg: tuple[Phase, ...] | None = Field(
        default=None, description="Each element's measured phase."
    )
    taper: Literal["uniform", "hamming", "hann"] | tuple[Amplitude, ...] = Field(
        default="uniform", description="Amplitudes across the array: a name, or one per element."
    )
    convention: Literal[*CONVENTIONS] = Field(  # type: ignore[valid-type]
        default="broadside",
        description="Of every angle, in and out. The phase at x wavelengths is −2πx·sin θ "
        "(broadside), +2πx·sin θ (matlab) or −2πx·cos θ (endfire).",
    )
    look_deg: Degrees = Field(
        default_factory=_broadside_deg,
        description="Where the beam points unless an observation says. Defaults to broadside.",
    )

    @model_validator(mode="after")
    def _one_value_per_element(self) -> Self:
        for name, values in self:
            if isinstance(values, tuple) and len(values) != self.elements:
                raise ValueError(f"{name} has {len(values)} values for {self.elements} elements")
        if isinstance(self.taper, tuple) and (min(self.taper) < 0 or max(self.taper) == 0):
            raise ValueError("taper needs amplitudes of 0 or more, and not all 0")
        return self
