"""The receiver's side of a decision. The notch rejects interference only through this filter."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def matched_filter(decision: Any, steering: ArrayLike | None = None) -> NDArray[np.complex64]:
    """Taps h to convolve with received samples: h[n] = conj(x[N − 1 − n]) / Σ|x|².

    An echo c·x, delayed by d samples, gives the peak c at index d + N − 1 of the convolution,
    whatever the notches and the scale. A silent pulse gives zeros.

    With `steering`, the array's (Q,) vector toward a target, x is the field sent that way. Without
    it, x is the waveform; or, if the decision has only a matrix, each row, for a (Q, N) bank.
    The weights' gain then stays in c, and changes with the nulls: Doppler processing needs
    `steering`.
    """
    waveform = getattr(decision, "waveform", None)
    if waveform is not None:
        sent = (
            waveform if steering is None else (np.asarray(steering) @ decision.weights) * waveform
        )
    elif (matrix := getattr(decision, "matrix", None)) is not None:
        sent = matrix if steering is None else np.asarray(steering) @ matrix
    else:
        raise ValueError('the decision has no samples; subscribe to "factors" or "matrix"')
    energy = np.sum(np.abs(sent) ** 2, axis=-1, keepdims=True)
    return (sent[..., ::-1].conj() / np.where(energy > 0, energy, 1)).astype(np.complex64)
