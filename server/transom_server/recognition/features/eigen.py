"""The principal axes of a 3 × 3 covariance, in closed form and without allocating."""

from math import sqrt
from typing import TypeAlias

from transom_server.recognition.kernel import inner

Vector: TypeAlias = tuple[float, float, float]

Covariance: TypeAlias = tuple[float, float, float, float, float, float]
"""xx, xy, xz, yy, yz, zz."""


@inner
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inner
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inner
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inner
def extreme_eigenvalues(covariance: Covariance) -> tuple[float, float]:
    """The smallest and the largest, by the trigonometric solution of the characteristic cubic."""
    xx, xy, xz, yy, yz, zz = covariance
    mean = (xx + yy + zz) / 3
    a, b, c = (xx - mean, xy, xz), (xy, yy - mean, yz), (xz, yz, zz - mean)
    spread = sqrt((dot(a, a) + dot(b, b) + dot(c, c)) / 6)
    cosine = dot(a, cross(b, c)) / (2 * spread * spread * spread + 1e-300)
    return mean - 2 * spread * _trisected(-cosine), mean + 2 * spread * _trisected(cosine)


@inner
def _trisected(cosine: float) -> float:
    """The cosine of a third of the angle, to rounding, in a form that vectorises.

    Its u = √(1 + result) solves 2u³ - 3u = √(1 + cosine), whose root is simple, so Newton's method is quick.
    """
    wanted = sqrt(min(max(1 + cosine, 0.0), 2.0))
    u = 1.224745 + wanted * (0.16 - 0.0184 * wanted)
    for _ in range(3):
        u = (4 * u * u * u + wanted) / (6 * u * u - 3)
    return u * u - 1


@inner
def eigenvector(covariance: Covariance, eigenvalue: float) -> Vector:
    """Of unit length and either sign; zero if the eigenvalue is repeated, which leaves it undefined."""
    xx, xy, xz, yy, yz, zz = covariance
    a, b, c = (xx - eigenvalue, xy, xz), (xy, yy - eigenvalue, yz), (xz, yz, zz - eigenvalue)
    longest = _longer(_longer(cross(a, b), cross(a, c)), cross(b, c))
    length, trace = sqrt(dot(longest, longest)), xx + yy + zz
    return scaled(longest, 1 / length if length > 1e-6 * trace * trace else 0.0)


@inner
def _longer(a: Vector, b: Vector) -> Vector:
    return b if dot(b, b) > dot(a, a) else a
