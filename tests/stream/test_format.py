"""A second verifier, written from docs/formats.md with none of our code, and the golden recordings."""

import hashlib
import hmac
import json
import struct
import zlib
from pathlib import Path

import pytest
from cobs import cobs
from nacl.signing import VerifyKey

from support.stream import ED25519, HMAC, TRUST, counts, key, record, verify_file, wearable, windows

GOLDEN = Path(__file__).parents[1] / "golden"
LABELS = {1: b"s2s/1 header\0", 2: b"s2s/1 window\0", 3: b"s2s/1 closing\0"}


def first_imu_rows(data, material):
    """Check a take of one stream, and return the first IMU row of each window."""
    magic, _, rest = data.partition(b"\n")
    assert magic == b"s2s recording 1"
    seal, seals, challenges, rows, closed = hashlib.sha256(b"s2s/1 seal\0"), [], [], {}, False
    for chunk in filter(None, rest.split(b"\0")):
        decoded = cobs.decode(chunk)
        payload, (version, kind, algorithm) = decoded[:-4], decoded[:3]
        assert struct.pack("<I", zlib.crc32(payload)) == decoded[-4:] and version == 1 and not closed
        body = payload[3:]
        if kind in LABELS:
            size = {1: 64, 2: 32}[algorithm]
            body, signature, digest = body[:-size], body[-size:], hashlib.sha256(payload[:-size]).digest()
            if algorithm == 1:
                VerifyKey(material).verify(LABELS[kind] + digest, signature)
            else:
                assert hmac.digest(material, LABELS[kind] + digest, "sha256") == signature
        if kind == 1:
            stream_id, setup = digest, json.loads(body[32:])["setup"]
        elif kind == 2:
            assert body[:32] == stream_id and body[32:56] in challenges
            imu_at = 106 + body[104] + 4 * body[105]
            imu_rows = 128 * ((setup["imu_rate_mhz"] + 24_999) // 50_000)
            [sequence], [emg_rows] = struct.unpack_from("<I", body, 56), struct.unpack_from("<I", body, 80)
            assert len(body) == imu_at + 12 * imu_rows + 2 * emg_rows * setup["emg_channels"]
            rows[sequence] = struct.unpack_from("<6h", body, imu_at)
        elif kind == 3:
            first, last = struct.unpack_from("<ii", body, 88)
            closed = body[:32] == stream_id and body[56:88] in seals and [*rows] == [*range(first, last + 1)]
        elif kind == 0x81:
            challenges.append(body)
        elif kind == 0x82:
            assert body == seal.digest()
            seals.append(body)
        seal.update(struct.pack("<I", len(payload)) + payload)
    assert closed
    return list(rows.values())


@pytest.mark.parametrize("algorithm", [ED25519, HMAC])
def test_the_documented_format_is_what_the_firmware_sends(tmp_path, algorithm):
    record(tmp_path / "take", wearable(3, algorithm=algorithm))
    rows = first_imu_rows((tmp_path / "take").read_bytes(), key(algorithm=algorithm).material)
    assert rows == [tuple(window.imu[0]) for window in windows(3)]


@pytest.mark.parametrize("algorithm", [ED25519, HMAC])
def test_golden_recordings_keep_verifying(algorithm):
    paths = sorted(GOLDEN.glob(f"recording-*-{algorithm}.s2s"))
    assert paths, "write them with tools/make_golden_recordings.py"
    for path in paths:
        summary = verify_file(path, TRUST)
        assert summary.ok, summary.problems
        assert counts(summary) == {"verified": 4}
        assert len(first_imu_rows(path.read_bytes(), key(algorithm=algorithm).material)) == 4
