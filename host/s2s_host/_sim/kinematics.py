"""What an ideal IMU reads on a chain of hinges, in closed form."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from s2s_host._signals import GRAVITY, Floats

X, Y, Z = range(3)


@dataclass(frozen=True)
class Frame:
    """The motion of a frame over n instants. Each field is (n, 3), in the frame's own axes."""

    force: Floats  # specific force at the origin, m/s²
    spin: Floats  # rad/s
    spin_rate: Floats  # rad/s²

    @staticmethod
    def ground(count: int) -> "Frame":
        """At rest, with z up."""
        still = np.zeros((count, 3))
        return Frame(still + np.array([0, 0, GRAVITY]), still, still)

    def moved(self, offset_m: ArrayLike) -> "Frame":
        """Another point of the same rigid body."""
        lever = np.asarray(offset_m, np.float64)
        swing = np.cross(self.spin_rate, lever) + np.cross(self.spin, np.cross(self.spin, lever))
        return Frame(self.force + swing, self.spin, self.spin_rate)

    def hinged(self, axis: int, motion: Floats) -> "Frame":
        """The frame beyond a hinge. `motion` is (3, n): the angle and its first two derivatives."""
        angle, speed, acceleration = motion
        cos, sin, unit = np.cos(angle), np.sin(angle), np.eye(3)[axis]
        first, second = (axis + 1) % 3, (axis + 2) % 3

        def turned(vectors: Floats) -> Floats:
            result = vectors.copy()
            result[:, first] = cos * vectors[:, first] + sin * vectors[:, second]
            result[:, second] = cos * vectors[:, second] - sin * vectors[:, first]
            return result

        carried, own = turned(self.spin), np.outer(speed, unit)
        spin_rate = turned(self.spin_rate) + np.outer(acceleration, unit) + np.cross(carried, own)
        return Frame(turned(self.force), carried + own, spin_rate)


def rotation(vector_rad: ArrayLike) -> Floats:
    """The matrix of a rotation vector, by Rodrigues' formula."""
    angle = np.linalg.norm(np.asarray(vector_rad))
    skew = np.cross(np.eye(3), np.asarray(vector_rad, np.float64))
    return np.asarray(
        np.eye(3) + np.sinc(angle / np.pi) * skew + np.sinc(angle / (2 * np.pi)) ** 2 / 2 * skew @ skew
    )
