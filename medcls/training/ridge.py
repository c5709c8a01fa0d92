"""Kernel ridge on a few thousand rows, where the score of each row without it is known in closed form."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, sparse

STRENGTH = 1.5  # of all the views together, to begin with; the inverse of the ridge's penalty
STEADINESS = 0.5  # holds the logarithm of each view's strength near where it began
# The strength of a constant. Features and labels are centred on all the rows, so without it a left-out row
# could be read off the others, as minus their sum.
INTERCEPT = 10
GUESS_PENALTY, STEPS = 0.1, 6


class Solution(NamedTuple):
    strengths: np.ndarray  # [views]
    trust: np.ndarray  # [guesses]: what each guess is multiplied by
    dual: np.ndarray  # [rows, labels]
    errors: np.ndarray  # [rows, labels]: of the fit that leaves out each row's group


class Ridge(NamedTuple):
    """Fits `wanted`, as the sum of some guesses at it and of a function of the kernels."""

    kernels: np.ndarray  # [views, rows, rows]
    guesses: np.ndarray  # [guesses, rows, labels]
    wanted: np.ndarray  # [rows, labels]
    weights: np.ndarray  # [rows]
    groups: np.ndarray  # [rows]

    def tuned(self) -> Solution:
        """With the strengths that give the least error on left-out groups."""
        start = np.log(np.full(len(self.kernels), STRENGTH / len(self.kernels)))

        def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
            (strengths, _, dual, errors), inverse, within = self._solve(np.exp(logs))
            total = (self.weights @ errors**2).sum() + 1e-9
            # errors = within @ inverse @ wanted, and a change in the kernel moves both matrices.
            pull = within @ (len(errors) / total * self.weights[:, None] * errors)
            rows, columns = within.nonzero()
            paired = sparse.csr_matrix(((pull[rows] * errors[columns]).sum(1), (rows, columns)), within.shape)
            slope = np.tensordot(self.kernels, inverse @ (paired @ inverse - pull @ dual.T), 2)
            strayed = logs - start
            value = len(errors) / 2 * np.log(total) + STEADINESS / 2 * strayed @ strayed
            return value, strengths * slope + STEADINESS * strayed

        bounds = [(at - 5, at + 5) for at in start]
        limits = {"maxiter": STEPS, "maxfun": STEPS + 2, "ftol": 1e-4}
        return self.solved(np.exp(optimize.minimize(loss, start, jac=True, bounds=bounds, options=limits).x))

    def solved(self, strengths: np.ndarray) -> Solution:
        return self._solve(strengths)[0]

    def errors_with_half(self, solution: Solution) -> np.ndarray:
        """[rows, labels]: the groups are dealt into two halves, and each is predicted from the other."""
        kernel = np.tensordot(solution.strengths, self.kernels, 1) + INTERCEPT
        left = self.wanted - np.tensordot(solution.trust, self.guesses, 1)
        names, numbers = np.unique(self.groups, return_inverse=True)
        errors, odd = left.copy(), np.random.default_rng(0).permutation(len(names))[numbers] % 2 == 1
        for own in (odd, ~odd):
            dual = np.linalg.solve(kernel[own][:, own] + np.diag(1 / self.weights[own]), left[own])
            errors[~own] -= kernel[~own][:, own] @ dual
        return errors

    def _solve(self, strengths: np.ndarray) -> tuple[Solution, np.ndarray, sparse.csr_matrix]:
        """Also the inverse of the kernel, and the inverses of that one's blocks within each group."""
        kernel = np.tensordot(strengths, self.kernels, 1) + INTERCEPT + np.diag(1 / self.weights)
        inverse = linalg.lapack.dpotri(linalg.cholesky(kernel, lower=True), lower=True)[0]
        inverse += np.tril(inverse, -1).T
        whitened = inverse @ self.guesses
        overlap = np.einsum("grl,hrl->gh", whitened, self.guesses) + GUESS_PENALTY * np.eye(len(whitened))
        trust = np.linalg.solve(overlap, np.einsum("grl,rl->g", whitened, self.wanted)).clip(0)
        dual = inverse @ self.wanted - np.tensordot(trust, whitened, 1)
        values, rows, columns = map(np.concatenate, zip(*self._block_inverses(inverse), strict=True))
        within = sparse.csr_matrix((values, (rows, columns)), inverse.shape)
        return Solution(strengths, trust, dual, within @ dual), inverse, within

    def _block_inverses(self, matrix: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """As (values, rows, columns), for all the groups of one size at a time."""
        order = np.argsort(self.groups, kind="stable")
        sizes = np.bincount(self.groups)[self.groups[order]]
        for size in np.unique(sizes):
            members = order[sizes == size].reshape(-1, size)
            rows, columns = np.broadcast_arrays(members[:, :, None], members[:, None, :])
            yield np.linalg.inv(matrix[rows, columns]).ravel(), rows.ravel(), columns.ravel()
