"""The self-test's known answers are right, and each of its checks can fail."""

import hmac
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from nacl.signing import SigningKey

from s2s_host._core.signals import BoardSetup, BoardVerdict, BoardWindow
from s2s_host._laws.agreement import Rejudge
from s2s_host._laws.versions import CURRENT
from s2s_host._sim.runtime import load, source_dir
from support.micropython import BUILD, MicroPython, runtime

SUPPORT = Path(__file__).resolve().parents[1] / "support"
ULAB = BUILD / "ulab/node_modules/@micropython/micropython-webassembly-pyscript"


def sources(change=None):
    files = {
        path.relative_to(source_dir()).as_posix(): path.read_text()
        for path in source_dir().glob("s2s/**/*.py")
    }
    if change:
        path, old, new = change
        assert old in files[path]
        files[path] = files[path].replace(old, new, 1)
    return files


def on_ulab(change=None):
    if not (ULAB.exists() and shutil.which("node")):
        pytest.skip("MicroPython with ulab is missing; install Node.js and run `make ulab`")
    # Only the decorator changes, since this build's compiler refuses it.
    files = {path: text.replace("@micropython.viper", "@viper") for path, text in sources(change).items()}
    files["plain_viper.py"] = (SUPPORT / "plain_viper.py").read_text()
    source = (
        "import plain_viper\nfrom s2s import selftest\n"
        "selftest.report('kernels', selftest.check_kernels)\n"
        "selftest.report('ulab', selftest.check_against_ulab)"
    )
    job = json.dumps({"package": str(ULAB), "files": files, "source": source})
    done = subprocess.run(["node", SUPPORT / "ulab_runner.mjs"], input=job, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout.splitlines()


def test_the_kernels_agree_with_ulab():
    kernels, ulab = on_ulab()
    assert kernels.startswith("pass kernels")  # so bytecode gave, bit for bit, what viper gives
    assert ulab.startswith("pass ulab: the kernels are within")


@pytest.mark.parametrize(
    ("kernel", "change"),
    [
        ("transform", ("s2s/dsp/fft.py", "imaginary * cosine - real", "imaginary * cosine + real")),
        ("hann", ("s2s/dsp/fft.py", "gain = _ONE_Q14", "gain = 16000")),
        ("dot", ("s2s/dsp/vector.py", "a[count] * b[count]", "a[count] * b[count + 1]")),
    ],
)
def test_ulab_shows_up_a_wrong_kernel(kernel, change):
    assert on_ulab(change)[1].startswith(f"FAIL ulab: {kernel} is")


def test_the_known_signatures_are_those_of_other_libraries():
    selftest = load("s2s.selftest")
    seed = bytes.fromhex(selftest._SEED)
    assert SigningKey(seed).sign(b"r").signature.hex() == selftest._ED25519
    assert hmac.digest(seed, b"r", "sha256").hex() == selftest._HMAC


def test_the_known_answers_are_current():
    selftest = load("s2s.selftest", checked=True)
    assert (hex(selftest.KERNELS_CRC), hex(selftest.LAWS_CRC)) == (
        hex(selftest.kernels_crc()),
        hex(selftest.laws_crc()),
    )


def test_the_known_verdict_agrees_with_the_reference():

    setup, window = load("s2s.selftest").known_window()
    v = load("s2s.laws").Laws(setup).judge(window)
    signed = BoardVerdict(v.tier, v.score, v.domain, v.memory, tuple(v.outcomes), tuple(v.measurements))
    samples = BoardWindow(
        imu=np.array(window.imu).reshape(-1, 6),
        emg=np.array(window.emg[: window.emg_count]).reshape(-1, 1),
        imu_rate_mhz=window.imu_rate_mhz,
    )
    rejudge = Rejudge(CURRENT, BoardSetup(emg_channels=1, emg_rate_hz=setup.emg_rate_hz))
    assert rejudge.check(0, samples, signed).status == "verified"


def test_single_precision_gives_the_same_table_of_sines():
    """A board makes the table from 32-bit floats, and one other entry would fail a good board."""
    single = np.float32
    sines = np.round(single(16384) * np.sin(single(np.pi) * np.arange(193, dtype=single) / single(128)))
    assert sines.tolist() == load("s2s.dsp.fft").SINES.tolist()


@pytest.mark.parametrize(
    ("check", "change"),
    [
        ("check_signatures", ("s2s/crypto/ed25519.py", "&= 248", "&= 240 ^ 255")),
        ("check_kernels", ("s2s/dsp/fft.py", "+ _ROUND_14", "+ 0")),
        ("check_laws", ("s2s/laws/workspace.py", "const(8192)", "const(4096)")),
    ],
)
def test_a_wrong_firmware_fails(tmp_path, check, change):
    runtime("i386")
    for path, text in sources(change).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    (tmp_path / "run.py").write_text(f"from s2s import selftest\nselftest.report('it', selftest.{check})")
    output = MicroPython("i386", tmp_path).run(tmp_path / "run.py", heap="400k").decode()
    assert output.startswith("FAIL it:")
    assert "wrong" in output
