import mmap
import random
import socket
import sys
from collections import deque

import pytest

from notchcast import Config
from notchcast.errors import InputError
from notchcast_protocol import Client, segment
from notchcast_protocol.shared_memory import Bell

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="shared memory needs Linux")


def queue(room):
    memory = mmap.mmap(-1, segment.HEADER_BYTES + 2 * room)
    segment.lay_out(memory, room)
    return (end(memory, segment.OBSERVATIONS_AT) for end in (segment.Writer, segment.Reader))


@pytest.mark.parametrize(("room", "longest"), [(2**12, 900), (2**16, 900), (2**20, 9)])
def test_what_is_accepted_is_read_whole_and_in_order_at_any_pace(room, longest):
    (writer, reader), chance, waiting, refused = queue(room), random.Random(room), deque(), 0
    for step in range(12_000):
        if chance.random() < (0.8 if step // 2000 % 2 else 0.3):
            frames = [chance.randbytes(chance.randint(0, longest)) for _ in range(1 + step % 4)]
            if writer.write(frames, sum(map(len, frames[2:]))):
                waiting.append(frames)
            else:
                assert waiting
                refused += 1
        else:
            assert reader.ready() == bool(waiting)
            assert not waiting or reader.read() == waiting.popleft()
    assert refused


def test_the_writer_knows_when_to_ring_and_the_reader_never_sleeps_on_a_message():
    (writer, reader), rung = queue(2**12), []
    assert not writer.reader_sleeps()
    reader.sleep(lambda: rung.append(writer.write([b"a"]) and writer.reader_sleeps()))
    reader.sleep(lambda: rung.append("slept again"))
    assert rung == [True]
    assert not writer.reader_sleeps()


@pytest.mark.parametrize("name", ["", "../up", "a b", "x" * 65, "line\n"])
def test_a_name_is_never_a_path(name):
    with pytest.raises(InputError, match="letters, digits"):
        Config.parse({"sockets": {"shared_memory": name}})
    with pytest.raises(ValueError, match="letters, digits"):
        Client(shared_memory=name)


def interrupt_after(end, call):
    """As Ctrl-C does, once."""
    real = getattr(end, call)

    def interrupted():
        setattr(end, call, real)
        real()
        raise KeyboardInterrupt

    setattr(end, call, interrupted)
    return pytest.raises(KeyboardInterrupt)


def test_an_interrupted_end_stays_in_step_with_the_other():
    writer, reader = queue(2**12)
    with interrupt_after(writer, "_fill"):
        writer.write([b"first"])
    assert writer.write([b"second"])
    assert reader.ready() and reader.read() == [b"first"]
    with interrupt_after(reader, "_free"):
        assert reader.ready()
        reader.read()
    assert writer.write([b"third one"])
    assert reader.ready() and reader.read() == [b"third one"]
    assert not reader.ready()


def test_a_wait_may_be_for_years():
    near, far = socket.socketpair()
    with near, far:
        Bell(far).ring()
        (bell := Bell(near)).wait(1e9)
        assert not bell.hung_up()
