"""Linear SVMs with the squared hinge loss, many at once.

Each minimises |w|² / 2 + Σ cost · max(0, 1 - sign · x·w)², as LIBLINEAR's primal solver does, and by the same method:
Newton steps that conjugate gradients solve for (Keerthi and DeCoste, 2005). LIBLINEAR takes the classes and the values
of C one at a time. Here they are the columns of one matrix product, which on dense rows is several times as fast.
"""

import numpy as np

from xbow.core.arrays import Floats
from xbow.kernels.parallel import CACHE_BYTES, slices

# A convex loss plus |w|² / 2 has its minimum at most the gradient's length away, whatever the classes and the costs.
TOLERANCE = 1e-3  # of that length, as a share of the weights'
ROUNDING = 1e-12  # a gradient below this share of the costs is zero, as that of constant rows is from the start
STEP_TOLERANCE = 0.1  # of a Newton step's residual, as a share of the gradient
MOST_STEPS = 10_000  # tens are usual, but classes that can be separated take hundreds at a C of 100,000
MOST_INNER_STEPS = 200
LINE_STEPS = 4


def solve(rows: Floats, signs: Floats, costs: Floats) -> Floats:
    """Return weights of shape (n_columns, n_models) for rows (n_rows, n_columns).

    `signs` and `costs` have the shape (n_rows, n_models). The intercept is the weight of a column of ones.

    >>> solve(np.array([[1.0], [-1.0]]), np.array([[1.0], [-1.0]]), np.full((2, 1), 0.25)).round(3).tolist()
    [[0.5]]
    """
    weights = np.zeros((rows.shape[1], signs.shape[1]))
    outputs = np.zeros(signs.shape)
    single = rows.astype(np.float32, copy=False)  # a step need only be roughly right, so it is found in float32
    parts = slices(len(rows), 8 * rows.shape[1], 8 * CACHE_BYTES)  # whatever is in float64 goes in pieces
    rounding = ROUNDING * costs.sum(axis=0)
    going = np.arange(signs.shape[1])
    for _ in range(MOST_STEPS):
        curvatures = _curvatures(outputs[:, going], signs[:, going], costs[:, going])
        pulls = curvatures * (outputs - signs)[:, going]
        gradients = weights[:, going] + sum(rows[part].astype(np.float64).T @ pulls[part] for part in parts)
        enough = TOLERANCE * np.linalg.norm(weights[:, going], axis=0) + rounding[going]
        is_going = np.linalg.norm(gradients, axis=0) > enough
        if not is_going.any():
            break
        going = going[is_going]
        bends, slopes = (own.compress(is_going, -1).astype(np.float32) for own in (curvatures, gradients))
        diagonals = 1 + np.sum([np.square(single[part]).T @ bends[part] for part in parts], axis=0)
        steps = _newton_steps(single, bends, -slopes, diagonals).astype(np.float64)
        moves = np.vstack([rows[part].astype(np.float64) @ steps for part in parts])
        lengths = _lengths(weights[:, going], steps, outputs[:, going], moves, signs[:, going], costs[:, going])
        weights[:, going] += lengths * steps
        outputs[:, going] += lengths * moves
    return weights


def _curvatures(outputs: Floats, signs: Floats, costs: Floats) -> Floats:
    """Return the second derivative of each row's loss, which is zero beyond the margin."""
    return 2 * costs * (signs * outputs < 1)


def _newton_steps(rows: Floats, curvatures: Floats, residuals: Floats, diagonals: Floats) -> Floats:
    """Solve (1 + rowsᵀ · curvatures · rows) · step = residual for each model. `diagonals` are those of the matrices."""
    steps = np.zeros_like(residuals)
    directions = residuals / diagonals
    sizes = _dots(residuals, directions)
    going = np.arange(residuals.shape[1])
    enough = STEP_TOLERANCE**2 * sizes
    for _ in range(MOST_INNER_STEPS):
        products = directions + rows.T @ (curvatures * (rows @ directions))
        lengths = sizes / _dots(directions, products)
        steps[:, going] += lengths * directions
        residuals -= lengths * products
        eased = residuals / diagonals
        old_sizes = sizes
        sizes = _dots(residuals, eased)
        directions = eased + sizes / old_sizes * directions
        is_going = sizes > enough[going]
        if not is_going.any():
            break
        if not is_going.all():
            state = (going, sizes, residuals, directions, diagonals, curvatures)
            going, sizes, residuals, directions, diagonals, curvatures = (own.compress(is_going, -1) for own in state)
    return steps


def _lengths(weights: Floats, steps: Floats, outputs: Floats, moves: Floats, signs: Floats, costs: Floats) -> Floats:
    """Return how far to go along each step, by Newton's method on that line."""
    lengths = np.ones(steps.shape[1])
    along = _dots(weights, steps)
    squares = _dots(steps, steps)
    for _ in range(LINE_STEPS):
        reached = outputs + lengths * moves
        pulls = _curvatures(reached, signs, costs) * moves
        lengths -= (along + lengths * squares + _dots(pulls, reached - signs)) / (squares + _dots(pulls, moves))
    return lengths


def _dots(first: Floats, second: Floats) -> Floats:
    return np.einsum("ij,ij->j", first, second)
