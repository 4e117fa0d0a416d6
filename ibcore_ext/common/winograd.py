"""The matrices of Winograd's convolution F(m, 3), by the Cook-Toom construction.

m outputs of a filter g of 3 taps over m + 2 inputs d are A ((G g) * (B d)), with m + 2 products
instead of 3m (Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks", 2016).
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import NDArray

# Where polynomials are evaluated, besides infinity. These round less than 0, ±1 and ±2 do.
POINTS = {
    2: (0, 1, -1),
    3: (0, 1, -1, 0.5),
    4: (0, 0.625, -0.625, 1.5, -1.5),
    5: (0, 1, -1, 0.5, -0.5, 2),
    6: (0, 1, -1, 0.5, -0.5, 2, -2),
}
LONGEST = max(POINTS) + 2


class Matrices(NamedTuple):
    """A is `outputs`, G is `filters` and B is `inputs`."""

    inputs: NDArray[np.float64]
    filters: NDArray[np.float64]
    outputs: NDArray[np.float64]


@functools.cache
def matrices(size: int) -> Matrices:
    """Return the transforms for tiles of so many outputs."""
    points = np.array(POINTS[size], float)
    others = [np.delete(points, place) for place in range(len(points))]
    bases = [[*polynomial.polyfromroots(roots), 0] for roots in others]
    scales = [np.prod(point - roots) for point, roots in zip(points, others, strict=True)]
    return Matrices(
        inputs=np.array([*bases, polynomial.polyfromroots(points)]),
        filters=_evaluation(points, 3) / np.array([*scales, 1])[:, None],
        outputs=_evaluation(points, size).T,
    )


def _evaluation(points: NDArray, terms: int) -> NDArray[np.float64]:
    """Return what takes a polynomial's coefficients to its values at the points and infinity."""
    return np.vstack([polynomial.polyvander(points, terms - 1), np.eye(terms)[-1]])
