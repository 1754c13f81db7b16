"""The array, the waveform and the notches."""

from pydantic import Field

from notchcast.config.base import LocalPath, Section


class Array(Section):
    elements: int = Field(default=16, ge=1, le=1024, description="Elements, Q.")
    spacing_wavelengths: float = Field(default=0.5, gt=0, description="At the carrier.")
    look_deg: float = Field(default=0.0, description="Where the beam points, from broadside.")


class Waveform(Section):
    samples: int = Field(default=1024, ge=16, description="Samples in a pulse, N.")
    file: LocalPath | None = Field(default=None, description="A .npy or SigMF file; else a chirp.")


class Notch(Section):
    collision_cost: float = Field(
        default=4.0,
        gt=0,
        description="What a collision costs, counted in wasted sub-channels. "
        "A sub-channel is notched when p_busy exceeds 1 / (1 + cost).",
    )
