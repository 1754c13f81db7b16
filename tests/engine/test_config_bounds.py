from typing import get_args

import pytest

from notchcast import Config
from notchcast.errors import InputError

NUMBERS = [
    (table, key)
    for table, section in Config()
    for key, field in type(section).model_fields.items()
    if {int, float} & {field.annotation, *get_args(field.annotation)}
]


@pytest.mark.parametrize(("table", "key"), NUMBERS)
def test_every_number_is_bounded(table, key):
    for absurd in 1e300, -1e300, 2**200, float("nan"):
        with pytest.raises(InputError, match=key):
            Config.parse({table: {key: absurd}})


@pytest.mark.parametrize(
    ("table", "key", "value"),
    [
        ("array", "positions_wavelengths", [1e300] * 16),
        ("array", "phases_deg", [1e300] * 16),
        ("array", "taper", [1e300] * 16),
        ("notch", "protected_bands_hz", [[0, 1e300]]),
        ("notch", "protected_sectors_deg", [[-1e300, 0]]),
        ("realtime", "cpus", [True]),
        ("sockets", "control", "tcp://127.0.0.1:70000"),
        ("sockets", "control", "ipc://a\0b"),
        ("storage", "state_file", "a\0b"),
        ("storage", "state_file", "~no-such-user/state.npz"),
    ],
)
def test_so_are_lists_ports_and_paths(table, key, value):
    with pytest.raises(InputError, match=key):
        Config.parse({table: {key: value}})
