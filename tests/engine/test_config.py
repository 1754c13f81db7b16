import re
from pathlib import Path

import pytest

from notchcast import Config, Engine, InputError

EXAMPLES = sorted(Path(__file__).parents[2].glob("deploy/configs/*.toml"))


def load(tmp_path, content):
    path = tmp_path / "radar.toml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Config.load(path)


def test_the_sample_rate_follows_the_bandwidth(tmp_path):
    assert load(tmp_path, "[band]\nbandwidth_hz = 20e6").band.sample_rate_hz == 20e6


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


def test_the_manual_describes_every_setting():
    page = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    for _, section in Config():
        for key, field in type(section).model_fields.items():
            assert re.search(rf"\| `{key}` \|.*\| {re.escape(field.description)} \|", page), key
