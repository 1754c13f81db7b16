"""One coherent interval, from its echoes to its map."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft
from threadpoolctl import ThreadpoolController

from notchcast.errors import InputError
from notchcast.receiver import inputs
from notchcast.receiver.clutter import Modes
from notchcast.receiver.doppler import SlowTime
from notchcast.receiver.sidelobes import clean_map
from notchcast.receiver.spectra import Grid
from notchcast.receiver.survey import Group
from notchcast_kernels.arrays import C64, F32

# Once glibc has freed a block this large, it keeps twice as much for reuse. Otherwise it returns
# the working arrays to the system after each interval, and page faults take a fifth of the time.
_HEAP_BYTES = 31 << 20
_LIBRARIES = ThreadpoolController()
_GROUP = 64  # pulses cancelled together, roughly, since time grows as the cube of the modes
# A plain pulse's spectrum has evenly spaced zeros. On the bins, they would leave what the window's
# ends spread there unfitted, so all spectra are moved by a share of a bin that no spacing repeats.
_OFF_BINS = 0.382
_SUSPECTED = 1e4  # a busy sub-channel over the noise, until the echoes say
_WIDEST_SPREAD = 0.05  # clutter of 55 dB then fills half of the Doppler band


def range_doppler(
    echoes: ArrayLike,
    sent: ArrayLike,
    busy: ArrayLike | None = None,
    *,
    pulse_times: ArrayLike | None = None,
    oversampling: float = 1.0,
    clutter_spread: float = 0.005,
) -> C64:
    """The range-Doppler map, without clutter, interference or strong targets' sidelobes.

    Args:
        echoes: (pulses, W) samples, each row from the moment that its pulse began. If they
            begin or end with zeros, from a blanked receiver or from padding, the delays whose
            echoes reach into those are zeros in the map.
        sent: (pulses, N), the field toward the look direction or a loop-back replica. Shorter
            pulses end in zeros.
        busy: (pulses, M), as sensed on those pulses: 1, 0, or -1 for not sensed. It is only a
            first guess, since the interference is measured in the echoes.
        pulse_times: When each pulse was sent, in any unit, if the intervals are uneven.
        oversampling: The sample rate over the bandwidth that `busy` divides.
        clutter_spread: The σ of the clutter's Doppler spectrum, over the pulse rate, at most.

    Returns:
        (pulses, W − N + 1). Rows are Doppler in FFT order, and column d is a delay of d samples.
        A target whose echo is a · `sent` peaks at a.
    """
    echoes = inputs.table("echoes", echoes, "W")
    pulses, window = echoes.shape
    sent = inputs.table("sent", sent, "N", pulses)
    if sent.shape[1] > window:
        raise InputError(
            f"sent has {sent.shape[1]} samples a pulse, but echoes only {window}; "
            "the window must hold a whole pulse"
        )
    if not 1 <= oversampling < np.inf:
        raise InputError("oversampling is the sample rate over the bandwidth, so at least 1")
    if not 0 <= clutter_spread <= _WIDEST_SPREAD:
        raise InputError(f"clutter_spread is a share of the pulse rate, 0 to {_WIDEST_SPREAD}")
    samples, times = sent.shape[1], inputs.intervals(pulse_times, pulses)
    whole, start, end = inputs.heard(echoes, sent)
    echoes, grid = echoes[:, start:end], Grid.of(end - start, samples)
    bits = np.zeros((pulses, 1), bool) if busy is None else inputs.busy_bits(busy, pulses)
    suspected = _suspected(bits, oversampling, grid.cells)

    np.empty(_HEAP_BYTES, np.uint8)
    echoes, echo_unit = inputs.normalised(echoes, echoes.size)
    sent, sent_unit = inputs.normalised(sent, pulses)
    turns = np.exp(2j * np.pi * _OFF_BINS * np.arange(grid.window) / grid.bins).astype(np.complex64)
    echoes *= turns
    sent *= turns[:samples]
    # A silent pulse, or one whose echoes were lost and left as zeros, says nothing.
    live = np.flatnonzero(sent.any(axis=1) & whole)
    cells = np.zeros((pulses, window - samples + 1), np.complex64)
    if not live.size:
        return cells
    parts = np.array_split(live, max(round(len(live) / _GROUP), 1))
    with _LIBRARIES.limit(limits=1, user_api="blas"):  # on matrices this small, threads only wait
        groups = [
            Group(
                sent[rows],
                fft.fft(sent[rows], grid.bins),
                Modes.gaussian(times[rows], clutter_spread),
                suspected[rows],
                alone=len(parts) == 1,
            )
            for rows in parts
        ]
        heard = clean_map(
            [echoes[rows] for rows in parts], groups, SlowTime(times[live], pulses), grid
        )
    back = turns[: grid.delays].conj() * (echo_unit / sent_unit)
    np.multiply(heard, back, out=cells[:, start : start + grid.delays])
    return cells


def _suspected(busy: NDArray[np.bool_], oversampling: float, cells: int) -> F32:
    """By cell, in FFT order."""
    channels = busy.shape[1]
    places = (fft.fftfreq(cells) + 0.5 / cells) * oversampling + 0.5
    channel = np.clip(np.floor(places * channels).astype(int), -1, channels)
    return np.where(np.pad(busy, ((0, 0), (0, 1)))[:, channel], _SUSPECTED, 1).astype(np.float32)
