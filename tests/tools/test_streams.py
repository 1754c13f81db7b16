"""What commands print: into a closed pipe, on an ASCII terminal, and for a missing file."""

import os
import pkgutil
import subprocess
import sys

from notchcast import cli

NOTCHCAST = [sys.executable, "-m", "notchcast"]
ASCII = os.environ | {"PYTHONIOENCODING": "ascii"}


def test_a_page_is_written_though_nobody_reads_the_report(write, hops, tmp_path):
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [*NOTCHCAST, "replay", write(hops(300)), "--html", tmp_path / "page.html"]
    result = subprocess.run(command, stdout=write_end, stderr=write_end, timeout=300)
    os.close(write_end)
    assert result.returncode == 0
    assert "</html>" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_every_command_prints_through_streams_that_spell_signs_in_ascii():
    names = [each.name for each in pkgutil.iter_modules(cli.__path__) if each.name[0] != "_"]
    script = f"""
import contextlib, sys
from notchcast.cli import main
for name in {names}:
    sys.argv[1:] = [name, "--help"]
    with contextlib.suppress(SystemExit):
        main()
print("−3 µs, 2×4, m², é, ▓█, 雷")
"""
    result = subprocess.run([sys.executable, "-c", script], env=ASCII, capture_output=True)
    assert result.stdout.count(b"Usage:") == len(names)
    assert result.stdout.endswith(b"-3 us, 2x4, m2, e, #X, ?\n")


def test_a_missing_file_is_named_in_plain_words(tmp_path):
    command = [*NOTCHCAST, "replay", "scan.csv"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (2, "notchcast: scan.csv: No such file or directory\n")
