"""Every change to the engine that no observation makes: installing, undoing and saving."""

from collections.abc import Callable

from notchcast.engine.engine import Engine
from notchcast.engine.parcel import Parcel
from notchcast.engine.snapshot import Snapshot
from notchcast.errors import InputError
from notchcast.server.bundle import bundled
from notchcast.server.controllers import Claim, Controllers
from notchcast.server.requests import Reply, WorkerRequests
from notchcast.store.checkpoint import learned_part


class Models:
    def __init__(
        self,
        engine: Engine,
        controllers: Controllers,
        requests: WorkerRequests,
        note: Callable[..., None],
    ) -> None:
        """`note` hears each change, as a capture's record."""
        self._engine, self._controllers = engine, controllers
        self._requests, self._note = requests, note
        self._trainees: dict[str, int] = {}  # the claim that each stage's job is for, if it counts
        self.unsaved = False

    def install(self, parcel: Parcel) -> None:
        self._engine.install(parcel)
        self.unsaved = True
        self._note("install", parcel)

    def set_aside(self, claim: Claim) -> None:
        """Without the waveform, which stays whoever is served."""
        snapshot = self._engine.snapshot(with_hold=True)
        claim.left = snapshot._replace(parcels=tuple(p for p in snapshot.parcels if p.learned))

    def go_back(self, claim: Claim, same_count: bool) -> None:
        """Forget what the runs after this one taught."""
        self._restore(claim.left if same_count else claim.left._replace(timeline=None))
        self._trainees = {stage: n for stage, n in self._trainees.items() if n <= claim.number}

    def reset(self) -> None:
        self._restore(Snapshot({}))
        self._trainees = {}
        for claim in self._controllers.earlier:
            claim.left = Snapshot({})

    def start_job(self) -> None:
        """One for each stage at a time, so that a search never waits for designs or training."""
        if parcel := self._engine.request(skip=self._requests.own_stages()):
            self._trainees[parcel.stage] = self._controllers.holder.number
            self._requests.prepare(parcel, self._job_done, None)

    def checkpoint(self, reply: Reply | None = None) -> bool:
        if not self._engine.config.storage.state_file:
            raise InputError("the service has no storage.state_file")
        return self._requests.ask("checkpoint", bundled(self.learned()), self._checkpointed, reply)

    def learned(self) -> Snapshot:
        """What a checkpoint keeps. It shares the engine's arrays."""
        trial, live = self._controllers.holder.trial, self._controllers.live
        return learned_part(live.left if trial else self._engine.snapshot(copy=False))

    def checkpoint_if_changed(self) -> None:
        if self.unsaved and not self._requests.awaits_own("checkpoint"):
            self.unsaved = not self.checkpoint()

    def _restore(self, snapshot: Snapshot) -> None:
        self._engine.restore(snapshot)
        self.unsaved = True
        self._note("restore", snapshot)

    def _checkpointed(self, problem: str | None) -> str | None:
        self.unsaved |= problem is not None
        return problem

    def _job_done(self, parcel: Parcel) -> None:
        if not parcel.learned:
            self.install(parcel)
        elif (trainee := self._trainees.get(parcel.stage)) is not None:
            self.install(parcel)
            for claim in self._controllers.earlier:  # those that were set aside while it trained
                if parcel.kept and claim.number >= trainee:
                    others = (each for each in claim.left.parcels if each.kind != parcel.kind)
                    claim.left = claim.left._replace(parcels=(*others, parcel))
