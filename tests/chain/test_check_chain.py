import json

import numpy as np

from support.auditing import save
from support.bodies import walker


def chain_codes(recording):
    return [finding["code"] for finding in recording["findings"] if finding["code"].startswith("chain")]


def checked(cli, *arguments):
    """The walker moves in a plane, by pure tones, so other laws quarantine it."""
    return {one["name"]: one for one in cli.json("check", *arguments, status=1)["recordings"]}


def test_files_are_one_body_by_folder_and_name(cli):
    for name, signals in walker(0).items():
        save(cli.folder / "data" / f"a.{name}.imu.csv", signals)
    stranger = walker(1, 1.05)["wrist"]
    for name in ("a.head.imu.csv", "a.notes.imu.csv", "b.wrist.imu.csv", "more/a.wrist.imu.csv"):
        save(cli.folder / "data" / name, stranger)
    (cli.folder / "data" / "a.foot_r.imu.csv").write_text("")
    recordings = checked(cli, "data")
    assert list(recordings) == sorted(recordings)
    assert {name for name, one in recordings.items() if chain_codes(one)} == {"a.head.imu.csv"}
    assert recordings["a.head.imu.csv"]["state"] != "ready"
    alone = {name for name, one in recordings.items() if one["chain"] is None}
    assert alone == {"a.notes.imu.csv", "b.wrist.imu.csv", "more/a.wrist.imu.csv"}
    outcomes = {one["name"]: one["outcome"] for one in recordings["a.chest.imu.csv"]["chain"]["partners"]}
    assert outcomes == {"ankle_r": "coupled", "head": "uncoupled", "thigh_r": "coupled", "wrist": "coupled"}


def test_a_copy_quarantines_in_check_and_in_the_report(cli):
    for name in ("thigh", "ankle"):
        save(cli.folder / "data" / f"a.{name}.imu.csv", walker(0)["thigh_r"])
    text = cli.run("check", "data", status=1).stdout
    assert (
        "it and thigh are one signal" in text and "copy: ankle" in text and "0.00 of 1.00 min usable" in text
    )
    cli.run("report", "data", "--out", "report.html", status=1)
    page = (cli.folder / "report.html").read_text()
    assert "chain-copy" in page and "Kinematic chain" in page


def test_the_three_sensors_of_pamap2(cli):
    def write(name, body):
        rows = np.zeros((3000, 54))
        rows[:, 0], rows[:, 1] = 8.38 + body["wrist"].t, 4
        for first, sensor in ((4, "wrist"), (21, "chest"), (38, "ankle_r")):
            rows[:, first : first + 3], rows[:, first + 6 : first + 9] = body[sensor].accel, body[sensor].gyro
        np.savetxt(cli.folder / name, rows, ["%.2f", "%d", *["%.5f"] * 52])

    write("subject101.dat", walker(0))
    write("subject102.dat", walker(0) | {"chest": walker(1, 1.05)["chest"]})
    recordings = checked(cli, "subject101.dat", "subject102.dat")
    assert [name for name, one in recordings.items() if chain_codes(one)] == ["subject102.dat:chest"]
    assert all(len(one["chain"]["partners"]) == 2 for one in recordings.values())


def test_the_boards_of_one_take_are_one_body_and_two_takes_are_not(cli):
    for name in ("a", "b"):
        cli.run("demo", "--boards", 2, "--fast", "--seconds", 26, "--out", name)
    recordings = cli.json("check", "a", "b")["recordings"]
    assert [chain_codes(one) for one in recordings] == [[]] * 4
    assert [[partner["outcome"] for partner in one["chain"]["partners"]] for one in recordings] == [
        ["coupled"]
    ] * 4


def test_a_certificate_says_which_sensors_it_was_judged_against(cli):
    def certified(name):
        return json.loads("\n".join((cli.folder / f"{name}.imu.csv.cert").read_text().splitlines()[1:-1]))

    for name in ("a.thigh", "a.ankle", "b.thigh"):
        save(cli.folder / f"{name}.imu.csv", walker(0)["thigh_r"])
    cli.run("keys", "new", "lab")
    cli.run("check", ".", "--sign", status=1)
    assert [(one["name"], one["outcome"]) for one in certified("a.thigh")["chain"]["partners"]] == [
        ("ankle", "copy")
    ]
    assert certified("b.thigh")["chain"] is None
