"""The antenna array, and how angles are written."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from notchcast.config.base import Section

MAX_ELEMENTS = 1024

Decibels = Annotated[float, Field(ge=-100, le=100)]
Degrees = Annotated[float, Field(ge=-720, le=720)]
Elevation = Annotated[float, Field(ge=-90, le=90)]
Wavelengths = Annotated[float, Field(ge=-1e6, le=1e6)]
Phase = Annotated[float, Field(ge=-1e9, le=1e9)]  # degrees, perhaps unwrapped
Amplitude = Annotated[float, Field(le=1e9)]


class Convention(NamedTuple):
    """angle = broadside_deg + sense·azimuth, where azimuth turns from broadside toward +x."""

    broadside_deg: float
    sense: float
    elevation_sense: float  # MATLAB's phases are the opposite ones, in both angles
    phase: str  # for `describe`: an element at x has the phase 2πx·phase(angle)


CONVENTIONS = {
    "broadside": Convention(0.0, 1.0, 1.0, "-sin"),
    "matlab": Convention(0.0, -1.0, -1.0, "sin"),
    "endfire": Convention(90.0, -1.0, 1.0, "-cos"),
}


def _broadside_deg(array: dict[str, Any]) -> float:
    return CONVENTIONS[array.get("convention", "broadside")].broadside_deg


def _elements(array: dict[str, Any]) -> int:
    if array.get("columns"):
        return array.get("rows", 1) * array["columns"]
    return len(array.get("positions_wavelengths") or ()) or 16


class Array(Section):
    rows: int = Field(default=1, ge=1, le=MAX_ELEMENTS, description="Of a rectangular grid, in z.")
    columns: int | None = Field(
        default=None, ge=1, le=MAX_ELEMENTS, description="Elements in each of its rows, along x."
    )
    spacing_wavelengths: float = Field(
        default=0.5, gt=0, le=1000, description="Along x, at the carrier."
    )
    row_spacing_wavelengths: float = Field(
        default_factory=lambda array: array.get("spacing_wavelengths"),
        gt=0,
        le=1000,
        description="Along z. Defaults to the same.",
    )
    positions_wavelengths: tuple[Wavelengths | tuple[Wavelengths, Wavelengths], ...] | None = Field(
        default=None, description="Each element's x, or its [x, z], in place of an even spacing."
    )
    elements: int = Field(
        default_factory=_elements,
        ge=1,
        le=MAX_ELEMENTS,
        description="Elements, Q. Defaults to those of the grid or the positions, or 16.",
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
        "(broadside), +2πx·sin θ (matlab) or −2πx·cos θ (endfire), when level.",
    )
    look_deg: Degrees = Field(
        default_factory=_broadside_deg,
        description="Where the beam points unless an observation says. Defaults to broadside.",
    )
    look_elevation_deg: Elevation = Field(default=0.0, description="And how far up.")

    @property
    def planar(self) -> bool:
        """Whether it is more than a line along x."""
        return any(z for _, z in self.places_wavelengths())

    def places_wavelengths(self) -> list[tuple[float, float]]:
        """(x, z) of each element. A grid is numbered along its lowest row first."""
        if self.positions_wavelengths:
            return [p if isinstance(p, tuple) else (p, 0.0) for p in self.positions_wavelengths]
        return [
            (column * self.spacing_wavelengths, row * self.row_spacing_wavelengths)
            for row in range(self.rows)
            for column in range(self.elements // self.rows)
        ]

    @model_validator(mode="after")
    def _one_layout(self) -> Self:
        if self.elements > MAX_ELEMENTS:
            raise ValueError(f"{self.elements} elements are past the limit of {MAX_ELEMENTS}")
        if self.rows > 1 and not self.columns:
            raise ValueError("a grid of rows needs columns too")
        if self.columns and self.positions_wavelengths:
            raise ValueError("give rows and columns, or positions_wavelengths, not both")
        if self.columns and self.rows * self.columns != self.elements:
            raise ValueError(f"{self.rows} rows of {self.columns} are not {self.elements} elements")
        if len(set(map(type, self.positions_wavelengths or ()))) > 1:
            raise ValueError("positions_wavelengths must be all numbers, or all pairs [x, z]")
        return self

    @model_validator(mode="after")
    def _one_value_per_element(self) -> Self:
        for name, values in self:
            if isinstance(values, tuple) and len(values) != self.elements:
                raise ValueError(f"{name} has {len(values)} values for {self.elements} elements")
        if isinstance(self.taper, tuple) and (min(self.taper) < 0 or max(self.taper) == 0):
            raise ValueError("taper needs amplitudes of 0 or more, and not all 0")
        return self
