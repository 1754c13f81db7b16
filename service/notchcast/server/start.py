"""From a config to a service that is compiled, warm and bound, and back to nothing."""

import fcntl
import gc
import os
import signal
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from notchcast.config import Config
from notchcast.errors import InputError
from notchcast.server.endpoints import BindError, Endpoints, check_exposure
from notchcast.server.link import WorkerLink
from notchcast.server.logs import new_logger
from notchcast.server.machine import keep_freed_memory, notify_systemd, tune, under_systemd

if TYPE_CHECKING:
    from notchcast.engine.engine import Engine
    from notchcast.server.loop import Loop


def serve(config: Config, warm_start: "Callable[[Engine], object] | None" = None) -> int:
    """Run until SIGINT or SIGTERM. Returns the exit code."""
    check_exposure(config)
    _on_stop_signal(lambda: os._exit(0))  # nothing to save yet, and Numba swallows exceptions
    worker = WorkerLink(config)  # first, so that it starts while Numba loads
    try:
        return _run(config, worker, warm_start)
    except BindError as error:
        if not under_systemd():
            raise
        new_logger().error("cannot start yet", cause=str(error))
        return os.EX_TEMPFAIL  # which the unit retries, unlike a wrong config
    finally:
        worker.close()


def _run(config: Config, worker: WorkerLink, warm_start: Any) -> int:
    log = new_logger()
    log.info("starting", note="the first start compiles kernels, which takes up to a minute")
    gc.disable()  # imports make little garbage, and looking for it takes a tenth of a warm start
    from notchcast.engine.transmit.band import rate_warning
    from notchcast.server.loop import Loop
    from notchcast.server.warmup import warm_engine

    gc.freeze()
    gc.enable()
    if warning := rate_warning(config):
        log.warning("the sample rate is too low", cause=warning)
    with ExitStack() as stack:
        if state_file := config.storage.state_file:
            _claim(state_file, stack)
        engine = warm_engine(config, lambda done: log.info("compiling", kernels_done=done))
        if state_file and state_file.exists():
            _resume(state_file, engine)
            log.info("resumed", state_file=str(state_file))
        elif warm_start:
            warm_start(engine)
            engine.restore(engine.snapshot()._replace(timeline=None))
        _wait_for(worker)
        for setting, cause in tune(config.realtime).items():
            log.warning("setting not applied", setting=setting, cause=cause)
        keep_freed_memory(config.matrix_bytes)
        endpoints = stack.enter_context(Endpoints(config))
        loop = Loop(engine, endpoints, worker)
        loop.warm_up()
        bound = loop.bind()
        _on_stop_signal(loop.stop)
        log.info("ready", **bound, setup=engine.setup)
        notify_systemd(b"READY=1")
        failure = _run_to_the_end(loop)
        worker.close()  # first, since it may be writing an older checkpoint
        saved = not state_file or _save(state_file, config, loop)
        if failure:
            log.error("stopped by an unexpected error", traceback=failure)
        return int(bool(failure) or not saved)


def _run_to_the_end(loop: "Loop") -> str | None:
    """Returns the traceback of any unexpected error."""
    try:
        try:
            loop.run()
        finally:
            notify_systemd(b"STOPPING=1")
            loop.finish()
    except Exception:
        return traceback.format_exc()
    return None


def _save(state_file: Path, config: Config, loop: "Loop") -> bool:
    """In this process, so that the last checkpoint needs no worker."""
    from notchcast.store.checkpoint import save_checkpoint

    try:
        save_checkpoint(state_file, config, loop.learned())
    except OSError as error:
        cause = f"cannot write {state_file}: {error.strerror}"
        new_logger().error("checkpoint failed", cause=cause)
        return False
    return True


def _on_stop_signal(action: Callable[[], None]) -> None:
    hangup = () if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else (signal.SIGHUP,)  # nohup
    for number in signal.SIGINT, signal.SIGTERM, *hangup:
        signal.signal(number, lambda *_: action())


def _claim(state_file: Path, stack: ExitStack) -> None:
    """Two services would overwrite each other's learning."""
    state_file.parent.mkdir(parents=True, exist_ok=True)
    lock = stack.enter_context(state_file.with_name(f".{state_file.name}.lock").open("a"))
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"{state_file} is in use by another service") from None


def _resume(state_file: Path, engine: "Engine") -> None:
    from notchcast.store.checkpoint import load_checkpoint

    try:
        load_checkpoint(state_file, engine)
    except InputError as error:
        raise InputError(f"{error}. It is left as it is; move it away to start afresh") from None


def _wait_for(worker: WorkerLink) -> None:
    while not worker.line.socket.poll(100):
        if not worker.alive:
            raise OSError("the worker process could not start")
    _, (problem,) = worker.line.fetch()
    if problem:
        raise BindError(problem)
