"""The optimal assignment. It is `lap`'s, since importing SciPy's would delay every start by a quarter of a second."""

import lap
import numpy as np


def best_pairs(gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows, ascending, and the columns of the matching with the largest total gain. Every pair has some gain."""
    rows, columns = np.divmod((gains > 0).ravel().nonzero()[0], gains.shape[1] or 1)
    row_counts, column_counts = np.bincount(rows), np.bincount(columns)
    if np.count_nonzero(row_counts) == np.count_nonzero(column_counts) == len(rows):
        return rows, columns
    # Most pairs have no rival. The solver's time grows as the cube of its size, so it gets only those that have.
    contested = (row_counts[rows] > 1) | (column_counts[columns] > 1)
    rivals, wanted = np.bincount(rows[contested]).nonzero()[0], np.bincount(columns[contested]).nonzero()[0]
    costs = -np.fmax(gains[rivals[:, None], wanted], 0)
    chosen, _ = lap.lapjv(costs, extend_cost=True, return_cost=False)
    partners = np.full(len(gains), -1)
    partners[rivals] = np.where(chosen < 0, -1, wanted[chosen])
    kept = ~contested | (partners[rows] == columns)
    return rows[kept], columns[kept]
