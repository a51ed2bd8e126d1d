"""The principal axes of a 3 × 3 covariance, in closed form and without allocating."""

from math import acos, cos, pi, sqrt
from typing import TypeAlias

from transom_server.kernel import kernel

Vector: TypeAlias = tuple[float, float, float]

Covariance: TypeAlias = tuple[float, float, float, float, float, float]
"""xx, xy, xz, yy, yz, zz."""


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@kernel
def extreme_eigenvalues(covariance: Covariance) -> tuple[float, float]:
    """The smallest and the largest, by the trigonometric solution of the characteristic cubic."""
    xx, xy, xz, yy, yz, zz = covariance
    mean = (xx + yy + zz) / 3
    a, b, c = (xx - mean, xy, xz), (xy, yy - mean, yz), (xz, yz, zz - mean)
    spread = sqrt((dot(a, a) + dot(b, b) + dot(c, c)) / 6)
    if spread == 0:
        return mean, mean
    angle = acos(min(max(dot(a, cross(b, c)) / (2 * spread * spread * spread), -1.0), 1.0)) / 3
    return mean + 2 * spread * cos(angle + 2 * pi / 3), mean + 2 * spread * cos(angle)


@kernel
def eigenvector(covariance: Covariance, eigenvalue: float) -> Vector:
    """Of unit length and either sign; zero if the eigenvalue is repeated, which leaves it undefined."""
    xx, xy, xz, yy, yz, zz = covariance
    a, b, c = (xx - eigenvalue, xy, xz), (xy, yy - eigenvalue, yz), (xz, yz, zz - eigenvalue)
    longest = cross(a, b)
    for other in (cross(a, c), cross(b, c)):
        if dot(other, other) > dot(longest, longest):
            longest = other
    length, trace = sqrt(dot(longest, longest)), xx + yy + zz
    return scaled(longest, 1 / length if length > 1e-6 * trace * trace else 0.0)
