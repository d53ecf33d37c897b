"""What every format that pydantic checks has in common."""

import copy
import json
import random
from dataclasses import asdict
from pathlib import Path

import pytest

from s2s_host._audit.contract import read_contract
from s2s_host._device.boards import UnusableBoard, load_board
from s2s_host._device.flashes import FlashLog
from s2s_host._trust.ledger import UnusableStore
from s2s_host._trust.quarantine import QuarantineStore
from s2s_host._trust.store import KeyStore

GOLDEN = Path(__file__).resolve().parents[1] / "golden"
READERS = {
    "keys": lambda folder: KeyStore(folder).entries(),
    "quarantine": lambda folder: QuarantineStore(folder).marks(),
    "flashes": lambda folder: FlashLog(folder).entries(),
}
ODD_VALUES = (None, True, -1, 0.5, float("nan"), "", "x", "\udcff", [], [[]], {}, {"x": 1})


def golden(name):
    return json.loads((GOLDEN / f"{name}-v1.json").read_text())


@pytest.mark.parametrize("name", READERS)
def test_any_changed_field_reads_or_is_refused_in_one_line_without_a_secret(tmp_path, name):
    original, rng, refusals = golden(name), random.Random(0), []
    for _ in range(200):
        document = copy.deepcopy(original)
        item = rng.choice([document, *list(document.values())[1]])
        field = rng.choice(list(item))
        if rng.random() < 0.2:
            del item[field]
        else:
            item[field] = rng.choice(ODD_VALUES)
        (tmp_path / f"{name}.json").write_text(json.dumps(document))
        try:
            READERS[name](tmp_path)
        except UnusableStore as error:
            refusals.append(str(error))
    assert len(refusals) > 100
    secrets = [key["secret"][:8] for key in golden("keys")["keys"] if key["secret"]]
    assert not [text for text in refusals if any(part in text for part in ("\n", "pydantic", *secrets))]


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("keys", '"revoked_at": "2026', '"revoked": "2026', "keys[2].revoked_at is missing"),
        ("keys", '"9013', '"', "keys[0].secret: a key is 64 hex digits, and this has 60"),
        ("quarantine", '"lifted_at"', '"lifted"', "unknown key marks[0].lifted; did you mean lifted_at?"),
        ("quarantine", '00:00Z"', '00:00"', "marks[0].since must be an ISO 8601 time that names its zone"),
        ("flashes", '"leg-rig"', "7", "flashes[0].board must be text"),
    ],
)
def test_a_damaged_store_names_the_field(tmp_path, name, old, new, cause):
    (tmp_path / f"{name}.json").write_text((GOLDEN / f"{name}-v1.json").read_text().replace(old, new, 1))
    with pytest.raises(UnusableStore) as caught:
        READERS[name](tmp_path)
    assert cause in str(caught.value)


def test_a_reason_typed_in_another_encoding_is_kept(tmp_path):
    mark = QuarantineStore(tmp_path).add(bytes(32), None, None, "d\udce9faut")
    assert QuarantineStore(tmp_path).marks() == [mark]


def test_a_contract_keeps_its_numbers_as_written():
    """A certificate signs them, and signing again must give the same bytes."""
    terms = json.dumps(asdict(read_contract(GOLDEN / "contract-v1.toml")))
    assert '"min_imu_rate_hz": 100, "min_emg_rate_hz": 500,' in terms


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_board_file_reads_however_it_was_saved(tmp_path, encoding):
    text = (GOLDEN / "board-v1.toml").read_text().replace("on a shank", "à la cheville")
    (tmp_path / "mine.toml").write_text(text, encoding=encoding, newline="\r\n")
    assert load_board(str(tmp_path / "mine.toml")).description == "A Pico à la cheville"


def test_a_board_uses_all_its_emg_pins_unless_it_says_how_many(tmp_path):
    (tmp_path / "mine.toml").write_text((GOLDEN / "board-v1.toml").read_text().replace("channels = 2", ""))
    assert load_board(str(tmp_path / "mine.toml")).emg_pins == (26, 27, 28)


def test_a_file_over_64_kb_is_refused(tmp_path):
    (tmp_path / "mine.toml").write_text("#" * 65537)
    with pytest.raises(UnusableBoard, match="too large"):
        load_board(str(tmp_path / "mine.toml"))
