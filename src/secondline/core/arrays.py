"""Names for array types."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[Any]
Rows: TypeAlias = NDArray[Any] | slice
"""Positions, a boolean mask or a slice."""
