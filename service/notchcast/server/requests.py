"""What the pulse process has asked of the worker, and is still waiting for."""

from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple, Protocol

from notchcast.engine.parcel import Parcel

Reply = Callable[[str | None], None]  # tells a controller what went wrong, or None


class Worker(Protocol):
    def tell(self, method: str, *arguments: Any) -> bool: ...
    def log(self, level: str, event: str, **keys: Any) -> None: ...


class _Request(NamedTuple):
    method: str
    finish: Callable[..., str | None]  # takes the worker's answer, and returns any problem
    reply: Reply | None  # None for the service's own requests
    stage: str | None  # of a parcel


class WorkerRequests:
    def __init__(self, worker: Worker) -> None:
        self._worker, self._numbers = worker, count()
        self._waiting: dict[int, _Request] = {}

    def ask(
        self, method: str, load: Any, finish: Callable[..., str | None], reply: Reply | None
    ) -> bool:
        if taken := self._worker.tell(method, number := next(self._numbers), load):
            stage = load.stage if isinstance(load, Parcel) else None
            self._waiting[number] = _Request(method, finish, reply, stage)
        elif reply:
            reply("the worker is too far behind; try again")
        return taken

    def prepare(
        self, parcel: Parcel, use: Callable[[Parcel], str | None], reply: Reply | None
    ) -> None:
        def finish(prepared: Parcel | None, problem: str | None) -> str | None:
            if prepared is not None:
                return use(prepared)
            self._worker.log("error", "preparation failed", cause=problem)
            return problem

        self.ask("prepare", parcel, finish, reply)

    def awaits_own(self, method: str) -> bool:
        """The service asks for one of each at a time, so that a slow worker builds no queue."""
        return any(each.method == method and not each.reply for each in self._waiting.values())

    def own_stages(self) -> set[str]:
        """Those whose jobs are being prepared."""
        return {each.stage for each in self._waiting.values() if each.stage and not each.reply}

    def answered(self, number: int, *answer: Any) -> None:
        request = self._waiting.pop(number)
        problem = request.finish(*answer)
        if request.reply:
            request.reply(problem)

    def abandon(self, problem: str) -> None:
        for request in self._waiting.values():
            if request.reply:
                request.reply(problem)
        self._waiting.clear()
