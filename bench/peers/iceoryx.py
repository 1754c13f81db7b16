"""iceoryx2's echo, from Python: it answers with ready-made bytes of a decision's size."""

import ctypes
import os
import sys
from time import perf_counter_ns, sleep

import iceoryx2 as iox


class Port:
    """Publishes on one name and subscribes to another, with messages of up to `size` bytes."""

    def __init__(self, out, back, size):
        iox.set_log_level(iox.LogLevel.Error)
        self._node = iox.NodeBuilder.new().create(iox.ServiceType.Ipc)
        self._publisher = self._open(out).publisher_builder().initial_max_slice_len(size).create()
        self.receive = self._open(back).subscriber_builder().create().receive

    def _open(self, name):
        builder = self._node.service_builder(iox.ServiceName.new(name))
        return builder.publish_subscribe(iox.Slice[ctypes.c_uint8]).open_or_create()

    def send(self, body, pulse):
        sample = self._publisher.loan_slice_uninit(len(body) + len(pulse))
        at = sample.payload_ptr
        ctypes.memmove(at, body, len(body))
        ctypes.memmove(at + len(body), pulse, len(pulse))
        sample.assume_init().send()


def echo(name, size):
    """Until stdin closes. Like the service, it stops polling when pulses stop."""
    port, body, heard_ns = Port(f"{name}/back", f"{name}/out", size + 8), bytes(size), 0
    os.set_blocking(0, False)
    print(flush=True)
    while True:
        if (sample := port.receive()) is not None:
            payload = sample.payload()
            port.send(body, ctypes.string_at(payload.as_ptr() + payload.len() - 8, 8))
            sample.delete()
            heard_ns = perf_counter_ns()
        elif perf_counter_ns() - heard_ns < 20_000_000:
            os.sched_yield()
        elif sys.stdin.buffer.read(1) == b"":
            return
        else:
            sleep(0.01)


if __name__ == "__main__":
    echo(sys.argv[1], int(sys.argv[2]))
