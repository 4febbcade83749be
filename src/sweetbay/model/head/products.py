"""Sums of outer products, for Hessians. The last digits from BLAS would depend on its number of threads."""

import numpy as np

from sweetbay.compute.kernel import Array, summing_kernel


def products(vectors: Array) -> Array:
    """vectors.T @ vectors

    >>> products(np.array([[1.0, 2.0], [0.0, 3.0]])).tolist()
    [[1.0, 2.0], [2.0, 13.0]]
    """
    lower = np.zeros((vectors.shape[1],) * 2)
    add_products(np.pad(vectors, ((0, 8), (0, 0))), len(vectors), lower)
    return mirrored(lower)


def mirrored(lower: Array) -> Array:
    """The symmetric matrix that has this lower triangle."""
    return np.tril(lower) + np.tril(lower, -1).T


@summing_kernel
def add_products(vectors: Array, count: int, hessian: Array) -> None:
    """Add the outer product of each of the first `count` vectors, to the lower triangle and a little beyond it.

    Each pass over the Hessian takes eight vectors, so there must be room up to the next multiple of eight.
    """
    for i in range(count, -(-count // 8) * 8):
        for k in range(vectors.shape[1]):
            vectors[i, k] = 0.0
    for first in range(0, count, 8):
        a, b, c, d = vectors[first], vectors[first + 1], vectors[first + 2], vectors[first + 3]
        e, f, g, h = vectors[first + 4], vectors[first + 5], vectors[first + 6], vectors[first + 7]
        for k in range(len(a)):
            ak, bk, ck, dk, ek, fk, gk, hk = a[k], b[k], c[k], d[k], e[k], f[k], g[k], h[k]
            for j in range(min((k | 7) + 1, len(a))):
                hessian[k, j] += (
                    ak * a[j] + bk * b[j] + ck * c[j] + dk * d[j] + ek * e[j] + fk * f[j] + gk * g[j] + hk * h[j]
                )
