from pathlib import Path

import pytest

from s2s_host._audit.contract import Contract, read_contract
from s2s_host._audit.recording import audit
from support.auditing import arm, found, loaded, with_nan

GOLDEN = Path(__file__).parents[1] / "golden" / "contract-v1.toml"


@pytest.fixture(scope="module")
def nine_of_ten():
    return audit(loaded(with_nan(arm(), 1)))


def test_the_golden_contract():
    laws = ("signal_integrity", "imu_internal_consistency")
    assert read_contract(GOLDEN) == Contract("SILVER", laws, 0.6, 100, 500, False)


@pytest.mark.parametrize(
    ("terms", "breach"),
    [
        ({"min_usable_share": 0.9, "min_imu_rate_hz": 100, "required_laws": ("jerk_bounds",)}, None),
        ({"min_usable_share": 0.91}, "contract-share"),
        ({"required_laws": ("newton_second_law",)}, "contract-share"),
        ({"min_imu_rate_hz": 104}, "contract-rate"),
        ({"min_emg_rate_hz": 200}, "contract-rate"),
        ({"signed": True}, "contract-signed"),
    ],
)
def test_a_breach_quarantines(nine_of_ten, terms, breach):
    result = Contract(**terms).apply(nine_of_ten)
    assert (result.state, list(found(result))) == (("quarantined", [breach]) if breach else ("ready", []))


def test_the_lowest_tier_decides_what_is_usable(nine_of_ten):
    gold = sum(window.verdict.tier == "GOLD" for window in nine_of_ten.windows)
    assert 0 < gold < 9
    met, breached = (Contract("GOLD", min_usable_share=share).apply(nine_of_ten) for share in (0.1, 0.9))
    assert (met.state, met.usable_s) == ("ready", pytest.approx(2.56 * gold))
    assert (breached.state, breached.usable_s) == ("quarantined", 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("signed = true", "version = 1"),
        ("version = 2", "version 2"),
        ("version = true", "version True"),
        ("version = 1\nmin_teir = 'GOLD'", "unknown key min_teir; did you mean min_tier"),
        ("version = 1\nmin_tier = 'REJECTED'", "min_tier"),
        ("version = 1\nmin_usable_share = 80", "from 0 to 1"),
        ("version = 1\nmin_usable_share = nan", "from 0 to 1"),
        ("version = 1\nmin_imu_rate_hz = '100'", "min_imu_rate_hz"),
        ("version = 1\nrequired_laws = ['gravity']", "required_laws"),
        ("version = 1\nsigned = 'no'", "true or false"),
        ("version = ", "not valid TOML"),
    ],
)
def test_a_bad_contract_is_refused(tmp_path, text, cause):
    (tmp_path / "bar.toml").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_contract(tmp_path / "bar.toml")
