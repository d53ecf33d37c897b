import pytest

from s2s_host._dataset.corpus import read

IMU = "t,ax,ay,az,gx,gy,gz\n0,1,2,3,4,5,6\n0.01,7,8,9,10,11,12\n"


@pytest.mark.parametrize("name", ["take.imu.csv", "take.wrist.imu.csv"])
def test_reads_the_imu_and_the_emg_beside_it(tmp_path, name):
    (tmp_path / name).write_text(IMU)
    (tmp_path / "take.emg.csv").write_text("t,emg0,emg1\n0,1,2\n0.001,3,4\n")
    data = read(tmp_path / name)
    assert (data.t.tolist(), data.accel[1].tolist(), data.gyro[1].tolist()) == (
        [0, 0.01],
        [7, 8, 9],
        [10, 11, 12],
    )
    assert (data.emg.t.tolist(), data.emg.channels.tolist()) == ([0, 0.001], [[1, 2], [3, 4]])


def test_gyro_and_emg_are_optional_and_a_spreadsheets_file_is_read(tmp_path):
    (tmp_path / "take.csv").write_bytes(b"\xef\xbb\xbft, ax, ay, az\r\n0,1,2,3\r\n1,4,5,6\r\n\r\n")
    data = read(tmp_path / "take.csv")
    assert (data.accel.shape, data.gyro, data.emg) == ((2, 3), None, None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read"),
        (b"", "columns must be"),
        (b"time,x,y,z\n0,1,2,3\n", "starts with 'time,x,y,z'"),
        (b"\xff\xfe\x00", "not a CSV file"),
        (b"t,ax,ay,az\n0,1,2,3\n", "fewer than two"),
        (b"t,ax,ay,az\n0,1,2,3\n1,2,3\n", "line 3: expected 4 numbers"),
        (b"t,ax,ay,az\n0,1,two,3\n", "line 2: expected 4 numbers"),
        (b"t,ax,ay,az\n0,1,2,3\n0,1,2,3\n", "advances"),
        (b"t,ax,ay,az\n0,1,2,3\n1,1,2,3\nnan,1,2,3\n", "advances"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, content, message):
    path = tmp_path / "take.imu.csv"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(ValueError, match=message) as caught:
        read(path)
    assert str(path) in str(caught.value)
