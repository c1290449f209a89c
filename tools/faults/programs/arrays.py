"""The steps that keep-ties and generic share. A fault in one of them is tried under both profiles."""

import numpy as np

from faults.programs.program import Program


class ArrayProgram(Program):
    def coordinates(self, z, x):
        return z.astype(float), x.astype(float)

    def targets(self, y):
        return y.astype(float)

    def centre(self, rows):
        return rows.mean(axis=0, dtype=float)

    def centres(self, x, members):
        """`members` has a column of booleans for each class."""
        return np.array([self.centre(x[column]) for column in members.T])

    def to_centres(self, z, centres):
        return self.squared(z, centres)

    def exponents(self, z, x, h):
        return -self.squared(z, x) / (2 * h * h)

    def log_mean(self, exponents):
        """The logarithm of the mean bump of each query."""
        largest = exponents.max(axis=1)
        return largest + np.log(np.exp(exponents - largest[:, None]).mean(axis=1))

    def log_normaliser(self, dimensions, h):
        return dimensions / 2 * np.log(2 * np.pi * h * h)

    def log_density(self, z, x, h):
        return self.log_mean(self.exponents(z, x, h)) - self.log_normaliser(x.shape[1], h)
