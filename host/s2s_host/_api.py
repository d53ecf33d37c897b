"""The public functions. The commands are thin layers over the same code."""

import json
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike, NDArray

from s2s_host._core import raw
from s2s_host._core.names import domain_name, segment_name
from s2s_host._core.recording import Recording
from s2s_host._io import read_one
from s2s_host._io.keywords import overrides_from
from s2s_host._laws import batch, sequence
from s2s_host._laws.versions import laws_of

if TYPE_CHECKING:
    from s2s_host._training.arrays import Dataset


class PhysicsEngine:
    """Judges one sensor's windows in order. The wiring, the EMG lead and the heartbeat draw on earlier ones.

    It forgets when a window does not start where the one before it ended. `laws_version` names the version
    of the laws to judge by, and is the newest by default. An unknown one raises ValueError.
    """

    def __init__(self, *, laws_version: int | None = None) -> None:
        self._laws = laws_of(laws_version)
        self._sequences: dict[int, sequence.Sequence] = {}  # each version has a memory of its own

    @property
    def laws_version(self) -> int:
        """The version that judges, unless a call names another."""
        return self._laws.version

    def certify(
        self,
        imu_raw: Mapping[str, Any],
        emg_raw: Mapping[str, Any] | None = None,
        segment: str = "forearm",
        *,
        domain: str | None = None,
        laws_version: int | None = None,
    ) -> dict[str, Any]:
        """Like `s2s_host.certify`, with memory of earlier windows."""
        laws = self._laws if laws_version is None else laws_of(laws_version)
        segment = segment_name(segment)
        domain = None if domain is None else domain_name(domain)
        signals, origin_ns = raw.read(imu_raw, emg_raw)
        if imu_raw is None:
            raise ValueError("imu_raw must be a dictionary: `audit` judges EMG alone")
        memory = self._sequences.setdefault(laws.version, sequence.Sequence(laws))
        return memory.judge(signals, segment, domain, origin_ns / 1e9).to_dict()


def certify(
    imu_raw: Mapping[str, Any],
    emg_raw: Mapping[str, Any] | None = None,
    segment: str = "forearm",
    *,
    domain: str | None = None,
    laws_version: int | None = None,
) -> dict[str, Any]:
    """Judge one window, best about 2.56 s long, at any rate from 25 Hz.

    `imu_raw` holds "timestamps_ns", "accel" in m/s² with gravity, and optionally "gyro" in rad/s, as rows
    of x, y and z. `emg_raw` holds "timestamps_ns", "channels" as one list per channel in any unit, and
    optionally "kind", "raw" or "envelope". `domain` names the motion's domain in the classifier's place.
    `laws_version=1` gives the verdicts of that version of the laws, in place of the newest.

    Bad values give the tier REJECTED and the reason. A call of the wrong shape raises ValueError.
    """
    return PhysicsEngine(laws_version=laws_version).certify(imu_raw, emg_raw, segment, domain=domain)


def certify_batch(
    imu: ArrayLike,
    rate_hz: float,
    segment: str = "forearm",
    *,
    domain: str | None = None,
    laws_version: int | None = None,
) -> dict[str, NDArray[Any]]:
    """Judge many evenly sampled windows, each on its own, as `certify` would.

    `imu` has the shape (windows, samples, 6): acceleration in m/s² with gravity, then angular rate in rad/s.
    With no gyro, it has 3 in place of 6. The result has an array each for "tier" and "physical_law_score".

    A window with bad values is REJECTED. A call of the wrong shape raises ValueError.
    """
    laws, segment = laws_of(laws_version), segment_name(segment)
    domain = None if domain is None else domain_name(domain)
    tiers, scores = batch.judge(laws, *raw.read_batch(imu, rate_hz), segment, domain)
    return {"tier": tiers, "physical_law_score": scores}


def load(*paths: str | os.PathLike[str], segment: str | None = None, **overrides: Any) -> Recording:
    """Read one recording, from one or more files. docs/reading.md lists the formats and the overrides.

    Raises ValueError, naming the cause and the keyword that settles it, for an ambiguous or unusable file.
    Warns if one of our own recordings does not verify.
    """
    named = None if segment is None else segment_name(segment)
    recording = read_one(_paths(paths, "load"), overrides_from(overrides, "load"), segment)
    if recording.verified is False:
        warnings.warn(f"{recording.name}: {'; '.join(recording.notes)}", stacklevel=2)
    absolute = tuple(path.absolute() for path in recording.paths)
    return replace(recording, paths=absolute, segment=named or recording.segment)


@dataclass(frozen=True, repr=False)
class Result:
    """What `audit`, `fix` or `verify` found."""

    ok: bool  # the command would exit with status 0
    _as_dict: Callable[[], dict[str, Any]]

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        plain: dict[str, Any] = json.loads(json.dumps(self._as_dict()))
        return plain

    def __repr__(self) -> str:
        return f"Result(ok={self.ok})"


def audit(
    *paths: str | os.PathLike[str] | Recording,
    segment: str | None = None,
    domain: str | None = None,
    contract: str | os.PathLike[str] | None = None,
    laws_version: int | None = None,
    **overrides: Any,
) -> Result:
    """Audit files, folders or loaded recordings, as `s2s-host check` does. `overrides` are as for `load`.

    A recording that cannot be read is listed under "unreadable". Raises ValueError if there is none at all.
    """
    # Imported here, since `certify` needs none of it.
    from s2s_host._audit import pipeline
    from s2s_host._audit.contract import read_contract
    from s2s_host._audit.result import window_json
    from s2s_host._audit.sources import sources_of

    if not paths:
        raise ValueError("name at least one file or folder")
    options = pipeline.Options(
        overrides_from(overrides, "audit"),
        None if segment is None else segment_name(segment),
        None if domain is None else domain_name(domain),
        None if contract is None else read_contract(Path(contract)),
        laws_version,
    )
    inputs = sources_of(paths, options.overrides, keypoints=True)
    results = pipeline.run(inputs, options, lambda whole: whole.windows)
    return Result(
        not results.failed, lambda: results.to_dict(lambda one: {"windows": list(map(window_json, one.kept))})
    )


def dataset(
    *paths: str | os.PathLike[str] | Recording,
    window_s: float | None = None,
    stride_s: float | None = None,
    resample_hz: float | None = None,
    emg_resample_hz: float | None = None,
    test_subjects: Sequence[str | int] | str = (),
    test_share: float | None = None,
    seed: int = 0,
    drop_suspect: bool = False,
    fix: bool = False,
    min_tier: str | None = "BRONZE",
    include_unverified: bool = False,
    include_quarantined: bool = False,
    segment: str | None = None,
    domain: str | None = None,
    laws_version: int | None = None,
    **overrides: Any,
) -> "Dataset":
    """Cut usable, labelled windows from files, folders or recordings, as `s2s-host dataset` does.

    The result has the arrays `X` (windows, samples, channels), `y`, `groups`, `channels` and the others of
    docs/datasets.md, and the `card`, which says what was left out and why. `overrides` are as for `load`.

    Raises ValueError if no window is left. Warns where the command would exit with status 1.
    """
    import tempfile

    from s2s_host._audit.pipeline import Options
    from s2s_host._audit.policy import Policy
    from s2s_host._audit.sources import sources_of
    from s2s_host._training.arrays import Dataset
    from s2s_host._training.card import card_of, lines
    from s2s_host._training.plan import Settings, plan

    if not paths:
        raise ValueError("name at least one file or folder")
    names = str(test_subjects).split(",") if isinstance(test_subjects, str | int) else test_subjects
    tier = None if min_tier is None else str(min_tier).upper()
    settings = Settings(
        window_s=window_s,
        stride_s=stride_s,
        resample_hz=resample_hz,
        emg_resample_hz=emg_resample_hz,
        test_subjects=tuple(str(name).strip() for name in names),
        test_share=test_share,
        seed=seed,
        drop_suspect=bool(drop_suspect),
        fix=bool(fix),
        policy=Policy(tier, include_unverified, include_quarantined),
    )
    reading = overrides_from(overrides, "dataset")
    options = Options(
        reading, segment and segment_name(segment), domain and domain_name(domain), None, laws_version
    )
    with tempfile.TemporaryDirectory(prefix="s2s-") as scratch:
        planned = plan(sources_of(paths, reading), options, settings, Path(scratch))
        card = card_of(planned)
        if planned.failed:
            account = "\n".join(lines(card, 3))
            if not planned.count:
                raise ValueError(f"no window is left to train on:\n{account}")
            warnings.warn(f"some recordings were left out of the dataset:\n{account}", stacklevel=2)
        return Dataset(planned, card)


def fix(
    *paths: str | os.PathLike[str] | Recording,
    out: str | os.PathLike[str],
    like: str | os.PathLike[str] | Recording | Sequence[str | os.PathLike[str] | Recording] | None = None,
    force: bool = False,
    segment: str | None = None,
    domain: str | None = None,
    laws_version: int | None = None,
    **overrides: Any,
) -> Result:
    """Write mended copies in the folder `out`, as `s2s-host fix` does. `overrides` are as for `load`.

    `like` is a sound recording or session of the same wearer, to line an armband up with.
    Raises ValueError if no recording can be read, or if a copy exists already and `force` is not set.
    """
    from s2s_host._audit.pipeline import Options
    from s2s_host._audit.sources import sources_of
    from s2s_host._fix import output
    from s2s_host._fix.reference import Reference

    if not paths:
        raise ValueError("name at least one file or folder")
    reading = overrides_from(overrides, "fix")
    options = Options(
        reading, segment and segment_name(segment), domain and domain_name(domain), None, laws_version
    )
    inputs, reference = sources_of(paths, reading), None if like is None else Reference(like, reading)
    fixed = output.fix(inputs, options, Path(out), reference, force)
    return Result(not fixed.mending.failed, fixed.to_dict)


def verify(
    path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    keys: str | bytes | Sequence[str | bytes] | None = None,
) -> Result:
    """Verify a recording, a certificate, a folder or a list of them, as `s2s-host verify` does.

    `keys` are the only Ed25519 public keys to trust, in hex or as bytes; None trusts those enrolled.
    Raises ValueError if the one file named is neither a recording nor a certificate.
    """
    from s2s_host._stream.verification import verify_paths
    from s2s_host._trust.store import KeyStore

    paths = _paths(path if isinstance(path, list | tuple) else [path], "verify")
    found = verify_paths(paths, KeyStore().trust(only=overrides_from({"keys": keys}, "verify").keys))
    return Result(found.ok, found.to_json)


def _paths(given: Sequence[object], caller: str) -> list[Path]:
    paths = [Path(path) for path in given if isinstance(path, str | os.PathLike)]
    if len(paths) < len(given):
        raise ValueError(f"{caller} takes the paths of files, each as an argument of its own")
    return paths
