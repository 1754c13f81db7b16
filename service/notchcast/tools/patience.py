"""Waiting for a service's worker, so that scores do not depend on the machine."""

import math
from collections.abc import Callable
from time import monotonic, sleep
from typing import Any

from notchcast_protocol import Client

_PATIENCE_S, _POLL_S = 30.0, 0.005


class WorkerWaiter:
    """A worker that has once outlasted its patience is not waited for again."""

    def __init__(self, client: Client) -> None:
        self._client, self._patience_s = client, _PATIENCE_S
        self._pulses_left = 0.0

    def decided(self) -> None:
        """After each decision: let any search that it made due end."""
        self._pulses_left -= 1
        if self._pulses_left <= 0:
            status = self._until(lambda status: status.get("search_in_pulses") != 0)
            self._pulses_left = status.get("search_in_pulses") or math.inf

    def finish_jobs(self) -> None:
        self._client.command("status")  # any job that is due starts after this
        self._until(lambda status: not status["preparing"])

    def _until(self, is_done: Callable[[dict[str, Any]], bool]) -> dict[str, Any]:
        deadline_s = monotonic() + self._patience_s
        while not is_done(status := self._client.command("status")):
            if monotonic() > deadline_s:
                self._patience_s = 0.0
                break
            sleep(_POLL_S)
        return status
