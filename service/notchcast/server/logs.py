"""Log lines on stderr: readable on a terminal, JSON otherwise."""

import sys
from typing import Any

import structlog


def new_logger() -> Any:
    renderer: Any = (
        structlog.dev.ConsoleRenderer(repr_native_str=True)  # quoted, so escape codes stay text
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer()
    )
    return structlog.wrap_logger(
        structlog.WriteLogger(sys.stderr),
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            renderer,
        ],
    )
