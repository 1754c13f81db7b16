"""The protocol's constants. docs/protocol.md states each limit."""

VERSION = 1
PULSE_MASK = 2**64 - 1  # the counter wraps here
ANY_64_BITS = -(2**63), PULSE_MASK  # signed or unsigned, as the controller's language has it

MAX_BINS = 2**20
MAX_OBSERVATION_BYTES = 5 * 2**20  # the largest spectrum, and room for everything else
MAX_LIST_ITEMS = 4096  # anywhere in a message, so that a huge list is refused before it is built
MAX_ITEMS = 2**16  # in all of a message's lists and maps: an item of one byte may take 70 to hold
MAX_LEAD = 64
MAX_BEARINGS = 64
MAX_POSITIONS = 8
MAX_HORIZON_PULSES = 64
MAX_HOLD_PULSES = 1024
MAX_STANDBY_PULSES = 64
MAX_WAVEFORMS = 64
MAX_PULSE_TIMES = MAX_LIST_ITEMS  # more than any hold or horizon can use

HEARTBEAT_INTERVAL_S = 0.1


def pulses_between(earlier: int, later: int) -> int:
    """How far `later` is ahead, on a counter that wraps. Negative when it is behind."""
    return ((later - earlier + 2**63) & PULSE_MASK) - 2**63
