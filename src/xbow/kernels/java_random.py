"""The generator that the specification of java.util.Random defines, so that a seed picks openXBOW's words."""

import numpy as np

from xbow.core.arrays import Floats, Ints

_MULTIPLIER, _INCREMENT, _MASK = 0x5DEECE66D, 0xB, (1 << 48) - 1


class JavaRandom:
    """The array methods give what the same number of single draws would.

    >>> JavaRandom(42).next_int(10)
    0
    """

    def __init__(self, seed: int) -> None:
        self.state = (int(seed) ^ _MULTIPLIER) & _MASK

    def next_int(self, bound: int) -> int:
        while True:
            value, fair = _below(self._next(31), bound)
            if fair:
                return int(value)

    def next_double(self) -> float:
        return ((self._next(26) << 27) + self._next(27)) / (1 << 53)

    def ints(self, bound: int, n_draws: int) -> Ints:
        """Return next_int's next values: n_draws of them, less the few that it rejects as unfair."""
        values, fair = _below(self._states(n_draws) >> 17, bound)
        return np.asarray(values)[fair]

    def doubles(self, count: int) -> Floats:
        states = self._states(2 * count)
        return ((states[::2] >> 22 << 27) + (states[1::2] >> 21)) / (1 << 53)

    def gaussians(self, count: int) -> Floats:
        """Return nextGaussian's next values, by the polar method. The generator is spent afterwards."""
        values = np.empty(count, np.float32)
        n_found = 0
        while n_found < count:
            pairs = 2 * self.doubles(1 << 15).reshape(-1, 2) - 1
            squares = np.square(pairs).sum(axis=1)
            inside = (squares > 0) & (squares < 1)
            factors = np.sqrt(-2 * np.log(squares[inside]) / squares[inside])
            fresh = (pairs[inside] * factors[:, None]).ravel()[: count - n_found]
            values[n_found : n_found + len(fresh)] = fresh
            n_found += len(fresh)
        return values

    def _next(self, n_bits: int) -> int:
        self.state = (self.state * _MULTIPLIER + _INCREMENT) & _MASK
        return self.state >> (48 - n_bits)

    def _states(self, count: int) -> Ints:
        # State k is a^k * state + (1 + a + ... + a^(k-1)) * c, and overflow keeps the low bits right.
        powers = np.full(count + 1, _MULTIPLIER, np.int64)
        powers[0] = 1
        np.cumprod(powers, out=powers)
        states = (powers[1:] * self.state + np.cumsum(powers[:-1]) * _INCREMENT) & _MASK
        self.state = int(states[-1])
        return states


def _below(bits: int | Ints, bound: int) -> tuple[int | Ints, bool | np.ndarray]:
    """Map 31 random bits into range(bound), and tell whether the draw counts."""
    if bound & (bound - 1) == 0:
        return bits * bound >> 31, bits >= 0
    return bits % bound, bits < (1 << 31) // bound * bound
