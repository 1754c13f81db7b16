"""One step from a version of a stage's stored state to the next."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from notchcast.config import Config
from notchcast.engine.parcel import Parcel

Fields = dict[str, np.ndarray]  # of one stage, without its name before theirs


class Migration(NamedTuple):
    """It spells out both versions' names and sizes, since the kernels' own will change again.

    A field that it does not give starts untrained, so one that only adds fields is `Migration()`.
    """

    fields: Callable[[Fields, Config], Fields] = lambda fields, _: fields
    parcel: Callable[[Parcel, Config], Parcel] = lambda parcel, _: parcel
