import re
from pathlib import Path

import pytest

from notchcast import Config, Engine, InputError
from notchcast.config.band import Band
from notchcast.config.ids import config_id, settings_digest

EXAMPLES = sorted(Path(__file__).parents[2].glob("deploy/configs/*.toml"))


def load(tmp_path, content):
    path = tmp_path / "radar.toml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Config.load(path)


def test_the_sample_rate_follows_the_bandwidth(tmp_path):
    assert load(tmp_path, "[band]\nbandwidth_hz = 20e6").band.sample_rate_hz == 20e6


@pytest.mark.parametrize("places", [[0, 0.5, 1.5], [[0, 0], [0.5, 0], [0, 0.5]]])
def test_the_elements_are_counted_from_their_positions(places):
    assert Config.parse({"array": {"positions_wavelengths": places}}).array.elements == 3


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    assert load(tmp_path, "\ufeff[band]\r\nchannels = 5\r\n").band.channels == 5


def test_a_relative_path_starts_at_the_file(tmp_path):
    config = load(tmp_path, "[storage]\nstate_file = 'state.npz'")
    assert config.storage.state_file == tmp_path / "state.npz"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("[band]\nchanels = 5", "'band.chanels'; did you mean 'band.channels'?"),
        ("[band]\nbandwidth = 5", "did you mean 'band.bandwidth_hz'?"),
        ("[Band]\nchannels = 5", "did you mean 'band'?"),
        ("lead = 2", "did you mean 'prediction.lead'?"),
        ("[band]\nxyz = 1", "the keys are band.bandwidth_hz"),
        (
            "[band]\nchannels = 257",
            "band.channels = 257: Input should be less than or equal to 256",
        ),
        ("[band]\nchannels = true", "channels is not a true or false setting"),
        ("[band]\nbandwidth_hz = nan", "band.bandwidth_hz = nan"),
        ("[band]\nsample_rate_hz = 1e6", "raise sample_rate_hz to at least 1e+08"),
        ("[sockets]\ncontrol = '127.0.0.1:1'", "tcp://HOST:PORT or ipc://PATH"),
        ("[band\n", "line 1"),
        ("[band]".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_wrong_setting_names_itself_and_the_fix(tmp_path, content, words):
    with pytest.raises(InputError, match=re.escape(words)):
        load(tmp_path, content)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_example_configs_make_an_engine(path):
    config = Config.load(path)
    assert config != Config()
    assert Engine(config).config is config


@pytest.mark.parametrize(
    ("table", "ids"),
    [
        ({}, "c566faab 0d6c42a91e20058f"),
        (
            {"band": {"bandwidth_hz": 20e6, "channels": 8}, "prediction": {"lead": 4}},
            "49788f07 ae6cc0b0472a8d96",
        ),
        (
            {"array": {"elements": 2, "taper": [1, 0.5], "positions_wavelengths": [0, 0.6]}},
            "f6e33c08 3ae1487c13007b45",
        ),
        (
            {"notch": {"protected_bands_hz": [[10.007e9, 10.012e9]], "backoff_db": 6}},
            "28b24719 6fd46552152d8668",
        ),
    ],
)
def test_ids_are_those_that_the_first_release_wrote_in_captures(table, ids):
    config = Config.parse(table)
    assert f"{config_id(config)} {settings_digest(config).hex()}" == ids


@pytest.mark.parametrize("name_of", [config_id, settings_digest])
def test_a_new_key_changes_an_id_only_when_it_is_set(name_of):
    class LaterBand(Band):
        guard_hz: float = 0.0

    class LaterConfig(Config):
        band: LaterBand = LaterBand()

    unset, default, one, two = (
        name_of(LaterConfig.parse({"band": band}))
        for band in ({}, {"guard_hz": 0}, {"guard_hz": 1}, {"guard_hz": 2})
    )
    assert unset == default == name_of(Config())
    assert len({unset, one, two}) == 3
