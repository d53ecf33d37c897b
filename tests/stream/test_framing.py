import tracemalloc

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from s2s_host._sim import runtime
from s2s_host._stream.frames import MAX_FRAME_BYTES, Cause, Deframer, Frame

payloads = st.binary(min_size=3, max_size=600)


@given(parts=st.lists(st.tuples(st.binary(max_size=60), payloads), max_size=6), size=st.integers(1, 99))
def test_frames_survive_any_noise_and_any_chunking(parts, size):
    data = b"".join(noise + Frame(payload).encode() for noise, payload in parts)
    deframer = Deframer()
    items = [item for at in range(0, len(data), size) for item in deframer.feed(data[at : at + size])]
    assert [item.payload for item in items if isinstance(item, Frame)] == [payload for _, payload in parts]
    skipped = sum(item.size for item in items if not isinstance(item, Frame))
    assert skipped == sum(len(noise.replace(b"\0", b"")) for noise, _ in parts)


def test_an_oversized_frame_is_refused_at_once_and_not_kept():
    deframer = Deframer()
    assert deframer.feed(b"\x01" * MAX_FRAME_BYTES) == []
    assert [noise.cause for noise in deframer.feed(b"\x01")] == [Cause.OVERSIZED]
    tracemalloc.start()
    for _ in range(1000):
        deframer.feed(b"\x01" * 10_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < MAX_FRAME_BYTES
    assert deframer.feed(Frame(b"abc").encode()) == [Frame(b"abc")]


@given(payload=payloads, cut=st.integers(0, 600))
@example(b"\x01" * 250, 0)
@example(b"\x01" * 254 + b"\0", 254)
@example(b"\x01" * 1012, 7)
def test_the_firmwares_encoding_is_read_back_by_the_libraries(payload, cut):
    stuffer, cut = runtime.load("s2s.cobs", checked=True).Stuffer(len(payload)), min(cut, len(payload))
    stuffer.begin()
    stuffer.add(payload, 0, cut)
    stuffer.add(payload, cut, len(payload))
    length = stuffer.end()
    assert Deframer().feed(bytes(stuffer.buffer[:length])) == [Frame(payload)]
    with pytest.raises(ValueError, match="does not fit"):
        stuffer.add(payload, 0, 1)
