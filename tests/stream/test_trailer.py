"""The fields that a window signs after its EMG rows, where its header names them."""

from dataclasses import replace

import pytest

from s2s_host._stream.frames import Kind
from s2s_host._stream.messages import Malformed, parse_header, parse_window, split_signed
from support.stream import SETUP, Session, counts, flip, on_window, record, resign, wearable, windows

BOTH = replace(SETUP, trailer=("lead_off", "button"))


def flagged(count):
    return [replace(window, lead_off=0x8001, button=2**32 - 1 - n) for n, window in enumerate(windows(count))]


def first(frames, kind):
    return next(frame for frame in frames if frame.kind == kind)


def header_with(frames, trailer):
    header = first(frames, Kind.HEADER)
    return split_signed(resign(header, lambda body: body.replace(b'["lead_off", "button"]', trailer)))


@pytest.mark.parametrize("names", [(), ("lead_off",), ("button",), ("button", "lead_off")])
def test_only_the_named_fields_arrive(tmp_path, names):
    session = Session(tmp_path / "take")
    assert session.run(wearable(flagged(2), setup=replace(SETUP, trailer=names))).ok
    event = session.windows[1]
    assert event.window.lead_off == (0x8001 if "lead_off" in names else 0)
    assert event.window.button == (2**32 - 2 if "button" in names else 0)
    assert event.header.fields.get("trailer") == (list(names) or None)
    assert (event.window.emg == windows(2)[1].emg).all()


def test_the_trailer_is_signed(tmp_path):
    line = on_window(1, lambda frame: [flip(frame, -33)])
    summary = Session(tmp_path / "take").run(wearable(flagged(3), setup=BOTH), line)
    assert counts(summary) == {"verified": 1, "altered": 1, "unchecked": 1}


def test_a_later_boards_field_is_passed_over(tmp_path):
    frames = record(tmp_path / "take", wearable(flagged(1), setup=BOTH))
    setup = parse_header(header_with(frames, b'["battery", "lead_off"]')).setup
    window, _ = parse_window(split_signed(first(frames, Kind.WINDOW)), setup)
    assert (window.lead_off, window.button) == (2**32 - 1, 0)
    with pytest.raises(Malformed, match="length"):
        parse_window(split_signed(first(frames, Kind.WINDOW)), SETUP)


@pytest.mark.parametrize("trailer", [b'"lead_off"', b"null", b"[1]", b"[[]]", b'["button", "button"]'])
def test_a_malformed_declaration_is_refused(tmp_path, trailer):
    frames = record(tmp_path / "take", wearable(flagged(1), setup=BOTH))
    with pytest.raises(Malformed, match="trailer"):
        parse_header(header_with(frames, trailer))
