"""Writes one arm's samples in each format, by another library than the one that reads it where one exists."""

import json
import struct
from datetime import datetime

import numpy as np
from numpy.testing import assert_allclose

NAMES = ["t", "ax", "ay", "az", "gx", "gy", "gz"]
EMG = np.random.default_rng(1).normal(0, 50, (6000, 2)).round()  # six seconds at 1 kHz
EMG_T = np.arange(6000) / 1000
IMU_CHANNELS = [
    (f"{kind} {axis}", unit) for kind, unit in (("Acc", "m/s2"), ("Gyro", "rad/s")) for axis in "XYZ"
]
START_NS = 1714521600 * 10**9  # 1 May 2024


def assert_is_arm(recording, arm, tolerance=0):
    assert_allclose(recording.signals.t, arm.t, atol=1e-6)
    assert_allclose(recording.signals.accel, arm.accel, atol=tolerance, rtol=0)
    assert_allclose(recording.signals.gyro, arm.gyro, atol=tolerance, rtol=0)


def assert_has_emg(recording, tolerance=0, start_s=0):
    assert_allclose(recording.emg_raw["channels"], EMG.T, atol=tolerance, rtol=0)
    assert_allclose(recording.signals.emg.t, EMG_T + start_s, atol=1e-6)


def rows_of(arm):
    return np.column_stack([arm.t, arm.accel, arm.gyro]).tolist()


def workbook(path, **sheets):
    import xlsxwriter

    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm:ss.000"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def write_hdf5(path, arm):
    import h5py

    with h5py.File(path, "w") as file:
        file["trial/imu/time"] = arm.t
        file.create_dataset("trial/imu/acc", data=arm.accel, compression="gzip").attrs["units"] = "m/s^2"
        file.create_dataset("trial/imu/gyr", data=arm.gyro).attrs["units"] = np.bytes_("rad/s")
        file.create_dataset("trial/emg", data=EMG.T.astype("i2")).attrs["sampling_rate"] = 1000


def write_edf(path, arm):
    import pyedflib

    is_bdf = path.suffix == ".bdf"
    top = 2**23 - 1 if is_bdf else 2**15 - 1
    channels = [(*one, 100, 50) for one in IMU_CHANNELS] + [(f"EMG {m}", "uV", 1000, 500) for m in ("a", "b")]
    keys = ("label", "dimension", "sample_frequency", "physical_max")
    limits = {"digital_min": -top, "digital_max": top}
    kind = pyedflib.FILETYPE_BDFPLUS if is_bdf else pyedflib.FILETYPE_EDFPLUS
    with pyedflib.EdfWriter(str(path), len(channels), kind) as writer:
        writer.setSignalHeaders(
            [dict(zip(keys, c, strict=True), physical_min=-c[3], **limits) for c in channels]
        )
        writer.setStartdatetime(datetime(2024, 5, 1))
        writer.writeSamples([column.copy() for column in (*arm.accel.T, *arm.gyro.T, *EMG.T)])
        writer.writeAnnotation(1.5, 2, "lift")


def write_c3d(path, arm):
    import ezc3d

    c3d = ezc3d.c3d()
    point, analog = c3d["parameters"]["POINT"], c3d["parameters"]["ANALOG"]
    point["RATE"]["value"], point["LABELS"]["value"] = [50], ["wrist"]
    analog["RATE"]["value"] = [100]
    analog["LABELS"]["value"] = [name for name, _ in IMU_CHANNELS]
    analog["UNITS"]["value"] = [unit for _, unit in IMU_CHANNELS]
    c3d["header"]["points"]["first_frame"] = 100  # counted from 0, so two seconds in
    c3d["data"]["points"] = np.ones((4, 1, 300))
    c3d["data"]["analogs"] = np.hstack([arm.accel, arm.gyro]).T[None]
    c3d.add_event([0, 3.5], "Left", "Foot Strike")
    c3d.write(str(path))


def write_xdf(path, arm):
    """From the specification, since no library writes it. The EMG's computer has a clock 40 s behind."""

    def chunk(tag, body):
        return struct.pack("<BIH", 4, len(body) + 2, tag) + body

    def stream(number, name, kind, form, channels, times, rows, offset_s=0):
        listed = "".join(f"<channel><label>{n}</label><unit>{u}</unit></channel>" for n, u in channels)
        info = (
            f"<info><name>{name}</name><type>{kind}</type><channel_count>{len(channels)}</channel_count>"
            f"<nominal_srate>0</nominal_srate><channel_format>{form}</channel_format>"
            f"<desc><channels>{listed}</channels></desc></info>"
        )
        key = struct.pack("<I", number)
        samples = [struct.pack("<Bd", 8, t - offset_s) + row for t, row in zip(times, rows, strict=True)]
        blocks = [samples[start : start + 100] for start in range(0, len(samples), 100)]
        return [
            chunk(2, key + info.encode()),
            *(chunk(4, key + struct.pack("<dd", t - offset_s, offset_s)) for t in (500, 505)),
            *(chunk(3, key + struct.pack("<BI", 4, len(block)) + b"".join(block)) for block in blocks),
        ]

    imu = [row.tobytes() for row in np.hstack([arm.accel, arm.gyro]).astype("<f8")]
    emg = [row.tobytes() for row in EMG.astype("<i2")]
    chunks = [
        chunk(1, b"<info><version>1.0</version></info>"),
        *stream(1, "Cues", "Markers", "string", [("cue", "")], [501.5], [b"\x01\x04lift"]),
        *stream(2, "Idle", "EEG", "int16", [("Cz", "")], [], []),
        *stream(
            3, "Band", "EMG", "int16", [("a", "microvolts"), ("b", "microvolts")], 500.25 + EMG_T, emg, 40
        ),
        *stream(4, "Watch", "Mocap", "double64", IMU_CHANNELS, 500 + arm.t, imu),
    ]
    path.write_bytes(b"XDF:" + b"".join(chunks))


def write_ros2(path, arm):
    """By the MCAP writer of rosbags, which shares no code with the mcap package."""
    from rosbags.rosbag2 import StoragePlugin, Writer
    from rosbags.typesys import Stores, get_typestore

    store = get_typestore(Stores.ROS2_HUMBLE)
    types, folder = store.types, path.with_name(".bag")
    vector, unknown = types["geometry_msgs/msg/Vector3"], np.zeros(9)
    with Writer(folder, version=9, storage_plugin=StoragePlugin.MCAP) as writer:

        def topic(name, kind, messages):
            connection = writer.add_connection(name, kind, typestore=store)
            for time_ns, *fields in messages:
                writer.write(connection, time_ns, store.serialize_cdr(types[kind](*fields), kind))

        def imu(t, accel, gyro):
            time_ns = START_NS + round(t * 1e9)
            stamp = types["builtin_interfaces/msg/Time"](*divmod(time_ns, 10**9))
            header, level = (
                types["std_msgs/msg/Header"](stamp, ""),
                types["geometry_msgs/msg/Quaternion"](0, 0, 0, 1),
            )
            # It is logged later than it was measured.
            return (
                time_ns + 7 * 10**6,
                header,
                level,
                unknown,
                vector(*gyro),
                unknown,
                vector(*accel),
                unknown,
            )

        layout = types["std_msgs/msg/MultiArrayLayout"]([], 0)
        topic("/wrist/imu", "sensor_msgs/msg/Imu", map(imu, arm.t, arm.accel, arm.gyro))
        emg = ((START_NS + n * 10**6, layout, row) for n, row in enumerate(EMG))
        topic("/emg", "std_msgs/msg/Float64MultiArray", emg)
        topic("/markers", "std_msgs/msg/String", [(START_NS + 15 * 10**8, "lift")])
        topic("/chatter", "std_msgs/msg/String", [(START_NS, "hello")])
    next(folder.glob("*.mcap")).rename(path)


def write_json_mcap(path, arm):
    from mcap.writer import Writer

    with path.open("wb") as file:
        writer = Writer(file, chunk_size=8192)
        writer.start()
        channel = writer.register_channel("imu", "json", 0)
        writer.register_channel("camera", "protobuf", 0)
        for t, *row in rows_of(arm):
            message = {"accel": row[:3], "gyro": dict(zip("xyz", row[3:], strict=True))}
            writer.add_message(channel, START_NS + round(t * 1e9), json.dumps(message).encode(), 0)
        writer.finish()
