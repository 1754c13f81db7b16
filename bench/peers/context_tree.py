"""Context-tree weighting (Willems, Shtarkov and Tjalkens, 1995), learning as it goes.

It mixes every Markov model of a sub-channel's own last 20 pulses. All sub-channels share the tree.
"""

import numba
import numpy as np

DEPTH = 20


@numba.njit
def _estimate(counts, node):
    """Krichevsky and Trofimov's chance of a 1."""
    return (counts[node, 1] + 0.5) / (counts[node, 0] + counts[node, 1] + 1.0)


@numba.njit
def _walk(counts, log_odds, context, bit):
    """The chance of a 1, from the leaf up. A `bit` of 0 or 1 is also learned.

    `log_odds` is of a node's own estimate against its children's, on all that it has seen.
    """
    p_one = 0.5
    for depth in range(DEPTH, -1, -1):
        node = (1 << depth) | (context & ((1 << depth) - 1))
        own = _estimate(counts, node)
        below = own if depth == DEPTH else p_one
        p_one = below + (own - below) / (1.0 + np.exp(-log_odds[node]))
        if bit >= 0:
            log_odds[node] += np.log(own / below if bit else (1.0 - own) / (1.0 - below))
            counts[node, bit] += 1
    return p_one


@numba.njit
def predict(sensed):
    """Row n is the prediction for pulse n. In a context, a cell not sensed stays as it was."""
    counts, log_odds = np.zeros((2 << DEPTH, 2)), np.zeros(2 << DEPTH)
    contexts, p_busy = np.zeros(sensed.shape[1], np.int64), np.empty(sensed.shape)
    for pulse, row in enumerate(sensed):
        for channel, context in enumerate(contexts):
            p_busy[pulse, channel] = _walk(counts, log_odds, context, -1)
        for channel, context in enumerate(contexts):
            bit = np.int64(row[channel])
            _walk(counts, log_odds, context, bit)
            contexts[channel] = (2 * context + (context & 1 if bit < 0 else bit)) % (1 << DEPTH)
    return p_busy
