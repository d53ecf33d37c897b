"""`dataset --fix` cuts its windows from the mended samples."""

import numpy as np

from s2s_host._sim.body import simulate


def test_recordings_that_workers_audited_are_replaced_by_their_copies(cli, tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    (folder / "0_blank.csv").touch()
    for subject, factor in ((1, 1), (2, 2)):
        arm = simulate(16, seed=subject)
        table = np.column_stack([arm.t, factor * arm.accel, arm.gyro])
        np.savetxt(
            folder / f"{subject}_wave.csv", table, "%.6f", ",", header="t,ax,ay,az,gx,gy,gz", comments=""
        )
    out = tmp_path / "d.npz"
    card = cli.json("dataset", folder, "--pattern", "{subject}_{label}.csv", "--fix", "--out", out, status=1)
    assert [one["applied"] for one in card["mended"]] == [["accel-scale"]]
    assert list(card["subjects"]) == ["1", "2"]
    data = np.load(out)
    assert 9 < np.median(np.linalg.norm(data["X"][data["groups"] == "2", :, :3], axis=-1)) < 11
