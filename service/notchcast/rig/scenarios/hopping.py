"""The carrier that a standard's hopping rule gives each event."""

import numpy as np

from notchcast_kernels.arrays import I64

BLE_DATA_CHANNELS = 37
# IEEE 802.15.4's default for 2.4 GHz, whose channels are numbered from 11.
TSCH_SEQUENCE = np.array([16, 17, 23, 18, 26, 15, 25, 22, 19, 11, 12, 13, 24, 14, 20, 21]) - 11

_REVERSED_BYTE = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)])
# fmt: off
_GSM_RNTABLE = np.array([
    48, 98, 63, 1, 36, 95, 78, 102, 94, 73, 0, 64, 25, 81, 76, 59, 124, 23, 104,
    100, 101, 47, 118, 85, 18, 56, 96, 86, 54, 2, 80, 34, 127, 13, 6, 89, 57, 103,
    12, 74, 55, 111, 75, 38, 109, 71, 112, 29, 11, 88, 87, 19, 3, 68, 110, 26, 33,
    31, 8, 45, 82, 58, 40, 107, 32, 5, 106, 92, 62, 67, 77, 108, 122, 37, 60, 66,
    121, 42, 51, 126, 117, 114, 4, 90, 43, 52, 53, 113, 120, 72, 16, 49, 7, 79, 119,
    61, 22, 84, 9, 97, 91, 15, 21, 24, 46, 39, 93, 105, 65, 70, 125, 99, 17, 123,
])
# fmt: on


def ble_algorithm_1(event: I64, increment: int, used: I64) -> I64:
    """Bluetooth Core, volume 6, part B, 4.5.8.2. It repeats after 37 events. `used` is sorted."""
    unmapped = (event + 1) * increment % BLE_DATA_CHANNELS
    return np.where(np.isin(unmapped, used), unmapped, used[unmapped % len(used)])


def ble_algorithm_2(event: I64, access_address: int, used: I64) -> I64:
    """The same, 4.5.8.3. It repeats only with its 16-bit counter."""
    identifier = (access_address >> 16) ^ (access_address & 0xFFFF)
    number = (event & 0xFFFF) ^ identifier
    for _ in range(3):
        permuted = _REVERSED_BYTE[number >> 8] << 8 | _REVERSED_BYTE[number & 0xFF]
        number = (17 * permuted + identifier) & 0xFFFF
    number ^= identifier
    unmapped = number % BLE_DATA_CHANNELS
    return np.where(np.isin(unmapped, used), unmapped, used[len(used) * number >> 16])


def gsm(frame: I64, sequence: int, carriers: int) -> I64:
    """3GPP TS 45.002, 6.2.3. Sequence 0 is cyclic; the others repeat after 84,864 frames."""
    if sequence == 0:
        return frame % carriers
    t1, t2, t3 = frame // (26 * 51) % 64, frame % 26, frame % 51
    mask = (1 << carriers.bit_length()) - 1
    drawn = (t2 + _GSM_RNTABLE[(sequence ^ t1) + t3]) & mask
    return np.where(drawn < carriers, drawn, (drawn + (t3 & mask)) % carriers)
