"""The waveform and the notches."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from notchcast.config.base import LocalPath, Section
from notchcast.config.waveform_file import MAX_SAMPLES, load_waveform
from notchcast_protocol.limits import MAX_WAVEFORMS


def _ascending(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError("write the lower end first")
    return span


_End = Annotated[float, Field(ge=-1e15, le=1e15)]
Span = Annotated[tuple[_End, _End], AfterValidator(_ascending)]


def _sector(ends: tuple[float, ...]) -> tuple[float, ...]:
    if len(ends) not in (2, 4):
        raise ValueError("write [low, high], or [low, high, lowest elevation, highest elevation]")
    if any(abs(elevation) > 90 for elevation in ends[2:]):
        raise ValueError("an elevation is within ±90°")
    for span in zip(ends[::2], ends[1::2], strict=True):
        _ascending(span)
    return ends


Sector = Annotated[tuple[_End, ...], AfterValidator(_sector)]
_Length = Annotated[int, Field(ge=16, le=MAX_SAMPLES)]


def _lengths_of_files(waveform: dict[str, Any]) -> tuple[int, ...]:
    return tuple(load_waveform(file).shape[-1] for file in waveform.get("files", ()))


def _first_length(waveform: dict[str, Any]) -> int:
    if waveform.get("lengths"):
        return waveform["lengths"][0]
    return load_waveform(waveform["file"]).shape[-1] if waveform.get("file") else 1024


class Waveform(Section):
    file: LocalPath | None = Field(
        default=None,
        description="A .npy or SigMF file of N samples, or Q × N for MIMO. Without one, a chirp.",
    )
    files: tuple[LocalPath, ...] = Field(
        default=(),
        max_length=MAX_WAVEFORMS,
        description="A bank of such files, of any lengths. Each observation chooses one by index.",
    )
    lengths: tuple[_Length, ...] = Field(
        default_factory=_lengths_of_files,
        validate_default=True,
        max_length=MAX_WAVEFORMS,
        description="The bank's lengths. Defaults to the files'; without files, a chirp of each.",
    )
    samples: int = Field(
        default_factory=_first_length,
        ge=16,
        le=MAX_SAMPLES,
        description="Samples in a pulse, N. Defaults to the first waveform's length, or 1024.",
    )
    constant_modulus: bool = Field(
        default=False, description="Notch by phase alone, for saturated amplifiers."
    )
    redesign: bool = Field(
        default=True,
        description="Move the built-in chirp's energy into the free band, for each mask that "
        "recurs. If false it is only notched, as a file always is.",
    )

    @model_validator(mode="after")
    def _is_one_waveform_or_a_bank(self) -> Self:
        if self.file and self.lengths:
            raise ValueError("file is for a lone waveform; list a bank's in files")
        if self.files and len(self.files) != len(self.lengths):
            raise ValueError("lengths must have one for each of files; or leave it out")
        if self.lengths and self.samples != self.lengths[0]:
            raise ValueError("leave out samples, since each waveform of a bank has its own length")
        return self


class Notch(Section):
    method: Literal["deep", "article"] = Field(
        default="deep",
        description="Whole sub-channels and joint nulls, or the article's tones and bearings.",
    )
    collision_cost: float = Field(
        default=4.0,
        ge=1e-9,
        le=1e9,
        description="What a collision costs, counted in wasted sub-channels. "
        "A sub-channel is notched when p_busy exceeds 1 / (1 + cost).",
    )
    depth_db: float = Field(
        default=60.0,
        ge=30,
        le=90,
        description="The least depth across a notched sub-channel or a nulled sector.",
    )
    null_sigmas: float = Field(
        default=2.0,
        gt=0,
        le=1000,
        description="A null spans this many sigmas each side of its track.",
    )
    max_look_loss_db: float = Field(
        default=3.0,
        ge=0,
        le=20,
        description="What nulls may cost the look direction. Dearer ones are narrowed or left out.",
    )
    barrage: Literal["keep", "mute"] = Field(
        default="keep",
        description="With no band left to work in: keep the one least likely to be hit, or mute.",
    )
    min_free_channels: int = Field(
        default=1,
        ge=1,
        le=256,
        description="The fewest adjacent sub-channels that the radar can work in.",
    )
    backoff_db: float | None = Field(
        default=None,
        ge=0,
        le=60,
        description="Send every pulse this far below full scale, with a steady gain toward the "
        "look direction. Unset, each pulse is scaled only as far as its own peak needs.",
    )
    protected_bands_hz: tuple[Span, ...] = Field(
        default=(), description="[low, high] radio frequencies, carrier included, always notched."
    )
    protected_sectors_deg: tuple[Sector, ...] = Field(
        default=(),
        description="[low, high] bearings that are always nulled, perhaps followed by their lowest "
        "and highest elevation. Without those: level for a line, every elevation for a plane.",
    )
