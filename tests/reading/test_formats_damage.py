"""A damaged file of any format either reads or gives one line that names it."""

import gzip
import random
import zipfile

import numpy as np
import polars as pl
import pytest
import scipy.io

import s2s_host
from support import formats
from support.formats import NAMES, rows_of

TRIALS = 16


def write_csv(arm):
    return "\n".join(",".join(map(str, row)) for row in [NAMES, *rows_of(arm)]).encode()


def write_zip(path, arm):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", write_csv(arm))


def variables(arm):
    return {"t": arm.t, "imu": {"acc": arm.accel, "who": "me", "cells": np.array([1, "a"], object)}}


WRITERS = {
    "a.csv.gz": lambda path, arm: path.write_bytes(gzip.compress(write_csv(arm), mtime=0)),
    "a.zip": write_zip,
    "a.xlsx": lambda path, arm: formats.workbook(path, Data=[NAMES, *rows_of(arm)[:120]]),
    "plain.mat": lambda path, arm: scipy.io.savemat(path, variables(arm)),
    "packed.mat": lambda path, arm: scipy.io.savemat(path, variables(arm), do_compression=True),
    "a.npy": lambda path, arm: np.save(path, np.rec.fromrecords(rows_of(arm), names=NAMES)),
    "a.npz": lambda path, arm: np.savez(path, t=arm.t, accel=arm.accel),
    "a.parquet": lambda path, arm: pl.DataFrame(rows_of(arm), NAMES, orient="row").write_parquet(path),
    "a.h5": formats.write_hdf5,
    "a.edf": formats.write_edf,
    "a.bdf": formats.write_edf,
    "a.c3d": formats.write_c3d,
    "a.xdf": formats.write_xdf,
    "a.mcap": formats.write_json_mcap,
}
CHECKSUMMED = ("a.csv.gz", "a.zip", "a.xlsx", "packed.mat", "a.npz")


def damaged(content, seed):
    """Cut, or with a few bytes changed: anywhere, or at the ends, where a format keeps its structure."""
    chance, content = random.Random(seed), bytearray(content)
    if seed % 4 == 0:
        return content[: chance.randrange(len(content)) if seed else 100]  # The first ends in the header.
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(
            len(content) if seed % 4 == 1 else min(len(content), 2 ** chance.randint(7, 12))
        )
        content[-at if seed % 8 == 2 else at] = chance.choice([0, 255, chance.randrange(256)])
    return content


@pytest.mark.parametrize("name", WRITERS)
def test_damage_gives_one_line_that_names_the_file(tmp_path, capfd, arm, name):
    WRITERS[name](tmp_path / name, arm)
    content, whole, errors = (tmp_path / name).read_bytes(), s2s_host.load(tmp_path / name), 0
    for seed in range(TRIALS):
        path = tmp_path / f"{seed}{name}"
        path.write_bytes(damaged(content, seed))
        try:
            recording = s2s_host.load(path)
        except ValueError as error:
            errors += 1
            assert path.name in str(error) and "\n" not in str(error), seed
        else:
            assert name not in CHECKSUMMED or np.array_equal(recording.signals.accel, whole.signals.accel), (
                seed
            )
    assert errors and not capfd.readouterr().err


def test_a_matlab_element_of_an_unknown_type_is_refused_before_scipy_meets_it(tmp_path, arm):
    scipy.io.savemat(path := tmp_path / "a.mat", {"acc": arm.accel})
    content = bytearray(path.read_bytes())
    assert content[176] == 9  # the type of its numbers
    content[176] = 200
    path.write_bytes(content)
    with pytest.raises(ValueError, match="an element has the unknown type 200"):
        s2s_host.load(path)
