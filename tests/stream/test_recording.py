"""The recording file: edits with every CRC put right, cuts, and a disk that fills."""

import errno
import io
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from s2s_host._stream import recording
from s2s_host._stream.events import WindowChecked
from s2s_host._stream.frames import Deframer, Frame, Kind
from s2s_host._stream.recording import MAGIC, RecordingError, RecordingWriter, read_events, read_records
from s2s_host._stream.verifier import Seal, Verifier
from support.stream import (
    TRUST,
    FakeRejudge,
    Session,
    codes,
    counts,
    flip,
    record,
    sequence_of,
    verify_file,
    verify_frames,
    wearable,
    windows,
)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "take.s2s"
    record(path, wearable(4))
    return path


@pytest.fixture
def frames(original):
    return list(read_records(original))


@pytest.fixture
def verify(tmp_path):
    return lambda frames: verify_frames(tmp_path / "edited.s2s", frames)


def index(frames, kind):
    return next(i for i, frame in enumerate(frames) if frame.kind == kind)


def test_no_sealed_record_can_be_removed_repeated_changed_or_moved(frames, verify):
    assert verify(frames).ok
    for i in range(index(frames, Kind.CLOSE_REQUEST) + 1):
        before, frame, after = frames[:i], frames[i], frames[i + 1 :]
        assert not verify(before + after).ok, i
        assert not verify([*before, flip(frame, -1), *after]).ok, i
        if frame.kind != Kind.CLOSE_REQUEST:
            assert not verify([*before, frame, frame, *after]).ok, i
            assert frame == after[0] or not verify([*before, after[0], frame, *after[1:]]).ok, i


def test_no_head_or_tail_can_be_cut(frames, verify):
    for i in range(1, len(frames)):
        assert not verify(frames[i:]).ok
        assert "not-closed" in codes(verify(frames[:i]))


@pytest.mark.parametrize("number", [0, 3])
def test_recomputing_the_seal_does_not_hide_a_cut(frames, verify, number):
    seal, edited = Seal(), []
    for frame in frames:
        if frame.kind == Kind.CLOSE_REQUEST:
            frame = Frame.unsigned(Kind.CLOSE_REQUEST, seal.digest())
        if sequence_of(frame) != number:
            seal.add(frame)
            edited.append(frame)
    assert codes(verify(edited)) == {"edited", "missing"}


def test_a_stream_before_a_reboot_cannot_be_shortened(session, verify):
    assert session.stream(wearable(3)).run(wearable(2, boot_count=2)).ok
    assert codes(verify([f for f in read_records(session.path) if sequence_of(f) != 2])) == {"edited"}


def test_another_take_cannot_be_appended_or_put_in_front(frames, verify, tmp_path):
    other = record(tmp_path / "other", wearable(2, boot_count=2))
    assert "appended" in codes(verify(frames + other))
    assert "edited" in codes(verify(frames[:-1] + other))
    assert verify(frames + frames).windows["replayed"] == 4


def test_the_unsealed_end_takes_no_extra_windows(session, verify):
    board = wearable(9)
    session.exchange(board)
    later = []
    session.close(board, lambda frame: later.append(frame) or [frame])
    frames = list(read_records(session.path))
    extra = next(frame for frame in later if sequence_of(frame) == 1)
    assert codes(verify([*frames[:-1], extra, frames[-1]])) == {"appended"}


def test_an_empty_take_cannot_be_filled_from_an_earlier_one(tmp_path, verify):
    board = wearable(8)
    earlier = [f for f in record(tmp_path / "earlier", board) if f.kind in (Kind.CHALLENGE, Kind.WINDOW)]
    empty = Session(tmp_path / "empty")
    empty.exchange(board)
    empty.close(board)
    frames = list(read_records(empty.path))
    assert "edited" in codes(verify([*frames[:-1], *earlier, frames[-1]]))


def test_a_cut_at_any_byte_keeps_every_whole_window_and_is_not_ok(original, frames, tmp_path):
    data, path = original.read_bytes(), tmp_path / "cut"
    ends = [data.index(f.encode()) + len(f.encode()) for f in frames if f.kind == Kind.WINDOW]
    near_an_end = [end + step for end in (*ends, len(data) - 3) for step in range(-2, 3)]
    for size in [*range(120), *range(120, len(data), 17), *near_an_end]:
        path.write_bytes(data[:size])
        summary = verify_file(path, TRUST, FakeRejudge)
        assert not summary.ok
        assert summary.windows["verified"] == sum(end <= size for end in ends)


@settings(max_examples=300)
@given(data=st.data())
def test_no_spliced_bytes_crash_the_reader_or_pass_for_a_window(original, data):
    content = bytearray(original.read_bytes())
    frames = list(read_records(original))
    with_good_crc = st.builds(
        lambda frame, at, cut, junk: Frame(frame.payload[:at] + junk + frame.payload[at + cut :]).encode(),
        st.sampled_from(frames), st.integers(3, 400), st.integers(0, 400), st.binary(max_size=40),
    )  # fmt: skip
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(len(MAGIC), len(content)))
        content[at : at + data.draw(st.integers(0, 50))] = data.draw(st.binary(max_size=50) | with_good_crc)
    path = original.with_name("spliced")
    path.write_bytes(content)
    verifier, sent = Verifier(TRUST, FakeRejudge), windows(4)
    accepted = [e for e in read_events(path, verifier) if isinstance(e, WindowChecked) and e.status.accepted]
    assert len({event.sequence for event in accepted}) == len(accepted)
    for event in accepted:
        assert (event.window.imu == sent[event.sequence].imu).all()
        assert (event.window.emg == sent[event.sequence].emg).all()
    assert not verifier.summary().ok or len(accepted) == 4


@given(records=st.lists(st.tuples(st.sampled_from([*Kind, 9]), st.integers(0, 3), st.binary(max_size=300))))
def test_made_up_records_verify_nothing(original, records):
    frames = [Frame(bytes((1, kind, algorithm)) + body) for kind, algorithm, body in records]
    summary = verify_frames(original.with_name("made-up"), frames)
    assert not summary.ok
    assert not summary.windows["verified"]


@pytest.mark.parametrize("body", [b"[" * 50_000, b"[]", b"\xff", b'{"flash_id": 1}'])
def test_a_header_of_nonsense_is_malformed(verify, body):
    assert "malformed" in codes(verify([Frame(b"\x01\x01\x02" + bytes(32) + body + bytes(32))]))


def test_memory_does_not_grow_with_the_length_of_a_take(tmp_path):
    peaks = []
    for count in (150, 600):
        path = tmp_path / str(count)
        record(path, wearable(windows(1) * count))
        tracemalloc.start()
        assert counts(verify_file(path, TRUST, FakeRejudge)) == {"verified": count}
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 20_000


@pytest.mark.parametrize(
    ("content", "words"), [(b"s2s recording 2\n", "format 2"), (b"t,ax\n", "not an s2s")]
)
def test_other_files_are_refused(tmp_path, content, words):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(RecordingError, match=words):
        verify_file(tmp_path / "file", TRUST)


def test_a_recording_is_never_overwritten(original):
    before = original.read_bytes()
    with pytest.raises(RecordingError, match="already exists"):
        RecordingWriter(original)
    assert original.read_bytes() == before


def test_a_full_disk_is_named_and_keeps_what_was_written(session, monkeypatch):
    file = session.writer._file
    write = file.write

    def write_to_a_small_disk(data):
        if file.tell() >= 6000:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(data[: 6000 - file.tell()])

    monkeypatch.setattr(file, "write", write_to_a_small_disk)
    with pytest.raises(RecordingError, match="the disk is full"):
        session.stream(wearable())
    session.take.finish()
    on_disk = verify_file(session.path, TRUST, FakeRejudge)
    assert counts(on_disk) == counts(session.take.summary()) == {"verified": 2}


def test_a_disk_that_is_already_full_is_left_without_a_file(tmp_path, monkeypatch):
    class Full(io.FileIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(recording, "open", lambda path, mode, buffering: Full(path, mode), raising=False)
    with pytest.raises(RecordingError, match=r"cannot create .*: the disk is full$"):
        RecordingWriter(tmp_path / "take.s2s")
    assert not list(tmp_path.iterdir())


def test_the_header_of_another_boot_cannot_be_slipped_in_after_the_seal(frames, verify):
    header = Deframer().feed(wearable(0, boot_count=7).read())[0]
    assert header.kind == Kind.HEADER
    assert codes(verify([*frames[:-1], header, frames[-1]])) == {"edited"}


def test_a_window_lost_to_file_damage_is_not_blamed_on_the_board(original, frames, tmp_path):
    data = bytearray(original.read_bytes())
    at = data.index(next(frame for frame in frames if sequence_of(frame) == 2).encode()) + 200
    data[at] ^= 0xFF
    (tmp_path / "damaged.s2s").write_bytes(data)
    problems = verify_file(tmp_path / "damaged.s2s", TRUST, FakeRejudge).problems
    assert "in the file" in next(problem.message for problem in problems if problem.code == "missing")
