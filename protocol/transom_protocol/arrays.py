"""Names for the array types that every package passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]

DepthImage: TypeAlias = NDArray[np.uint16]
"""Rows × columns of millimetres along the camera's axis; 0 is no reading."""

ColourImage: TypeAlias = NDArray[np.uint8]
"""Rows × columns × RGB."""

InfraredImage: TypeAlias = NDArray[np.uint16]
"""Rows × columns, in proportion to the light that came back, on any scale."""
