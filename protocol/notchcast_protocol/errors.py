"""Whose fault it was."""


class ObservationError(ValueError):
    """An observation cannot be used. `reason` is a short, fixed word to count it by."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
        self.pulse: int | None = None  # set where the message got far enough to tell
        self.run: int | None = None


class ServiceError(RuntimeError):
    """The service refused a command, or did not answer it."""
