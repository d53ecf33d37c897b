"""Trivial laws, so that tests of the protocol do not depend on the physics. Runs on MicroPython too."""

from array import array

VERSION = 9000


class FakeLaws:
    """Measures the first and last IMU count, and draws on one earlier window."""

    def __init__(self):
        self.tier, self.score, self.domain, self.memory = 4, 90, 2, 0
        self.outcomes = bytearray((1, 0, 2))
        self.measurements = array("i", (0, 0, -5))
        self._remembers = False

    def judge(self, window, pause):
        pause()
        self.measurements[0], self.measurements[1] = window.imu[0], window.imu[-1]
        self.memory, self._remembers = int(self._remembers), True
        return self

    def forget(self):
        self._remembers = False
