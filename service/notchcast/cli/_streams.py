"""Standard output and error that no reader can make a command fail on."""

import codecs
import io
import sys
import unicodedata
from typing import Any

# One character for one, so that tables stay aligned.
_PLAIN = dict(zip("µμ−–·×±°…’≥≤█▓▒░▁▂▃▄▅▆▇", "uu--.x~d.'><X#+._.,-=+*", strict=True))


class _Outlet(io.FileIO):
    """Once its reader has left, as `head` does, the command goes on to write its files."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def _spell_plainly(error: Any) -> tuple[str | bytes, int]:
    sign = error.object[error.start]
    if unicodedata.category(sign) == "Cs":  # a byte of a file's name
        return sign.encode(errors="surrogateescape"), error.start + 1
    plain = _PLAIN.get(sign) or unicodedata.normalize("NFKD", sign).encode("ascii", "ignore")
    return plain or "?", error.start + 1


def guard_streams() -> None:
    codecs.register_error("plainly", _spell_plainly)
    for name in "stdout", "stderr":
        if (stream := getattr(sys, name)) and stream is getattr(sys, f"__{name}__"):
            outlet = io.BufferedWriter(_Outlet(stream.fileno(), "w", closefd=False))
            guarded = io.TextIOWrapper(outlet, stream.encoding, "plainly", line_buffering=True)
            setattr(sys, name, guarded)
