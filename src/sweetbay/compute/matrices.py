"""Products and Cholesky solves of dense matrices. Unlike LAPACK's, their last digits do not depend on threads.

All matrices are C-contiguous, of 64-bit floats, and hold their vectors as rows.
"""

import math

import numpy as np

from sweetbay.compute.kernel import Array, at, kernel, summing_kernel

_BLOCK = 16  # So many rows stay in the processor's cache while the other matrix passes by.


def dots(first: Array, second: Array) -> Array:
    """first @ second.T"""
    out = np.empty((len(first), len(second)))
    _dots(np.ascontiguousarray(first), np.ascontiguousarray(second), out)
    return out


def whitened(root: Array, rows: Array) -> Array:
    """inverse(root) @ row for each row, where `root` is what `cholesky` left."""
    out = np.array(rows, np.float64, order="C")
    _forward(root, out)
    return out


def solved(root: Array, rows: Array) -> Array:
    """inverse(root @ root.T) @ row for each row.

    >>> matrix = np.array([[4.0, 2.0], [2.0, 10.0]])
    >>> cholesky(matrix, 1e-9)
    0
    >>> solved(matrix, np.array([[8.0, 22.0]])).tolist()
    [[1.0, 2.0]]
    """
    out = whitened(root, rows)
    _backward(root, out)
    return out


@kernel
def cholesky(matrix: Array, least: float) -> int:
    """In place, in the lower triangle: the root with root @ root.T = matrix.

    A pivot under `least` shows that the matrix is not positive definite. It is raised to that. Return how many were.
    """
    raised = 0
    for top in range(0, len(matrix), _BLOCK):
        bottom = min(top + _BLOCK, len(matrix))
        for j in range(bottom):
            for i in range(max(top, j), bottom):
                rest = matrix[i, j] - _dot(matrix, i, matrix, j, j)
                if i > j:
                    matrix[i, j] = rest / matrix[j, j]
                else:
                    raised += not rest >= least
                    matrix[i, j] = math.sqrt(max(rest, least))
    return raised


@kernel
def subtract_outer(vectors: Array, weights: Array, matrix: Array) -> None:
    """In the lower triangle: matrix -= the sum of weight * outer(vector, vector)."""
    for i in range(len(matrix)):
        for k in range(len(vectors)):
            factor = weights[k] * vectors[k, i]
            for j in range(i + 1):
                matrix[at(i), at(j)] -= factor * vectors[at(k), at(j)]


@summing_kernel
def _dot(first: Array, i: int, second: Array, j: int, length: int) -> float:
    total = 0.0
    for k in range(length):
        total += first[at(i), at(k)] * second[at(j), at(k)]
    return total


@kernel
def _dots(first: Array, second: Array, out: Array) -> None:
    for top in range(0, len(first), _BLOCK):
        for j in range(len(second)):
            for i in range(top, min(top + _BLOCK, len(first))):
                out[i, j] = _dot(first, i, second, j, first.shape[1])


@kernel
def _forward(root: Array, rows: Array) -> None:
    for top in range(0, len(rows), _BLOCK):
        for j in range(len(root)):
            for i in range(top, min(top + _BLOCK, len(rows))):
                rows[i, j] = (rows[i, j] - _dot(rows, i, root, j, j)) / root[j, j]


@kernel
def _backward(root: Array, rows: Array) -> None:
    for top in range(0, len(rows), _BLOCK):
        for j in range(len(root) - 1, -1, -1):
            for i in range(top, min(top + _BLOCK, len(rows))):
                rows[i, j] = known = rows[i, j] / root[j, j]
                for k in range(j):
                    rows[at(i), at(k)] -= known * root[at(j), at(k)]
