"""The time that a job still needs, judged from how its progress has moved.

Progress through folds, cells or steps is steady, so its rate carries on. A single fit converges
instead: what is left shrinks by a factor in equal times. A forecast lies between these two models,
by how much progress has slowed. It is given out only if the forecasts before it agree with it.
"""

import math
from bisect import bisect_right

_FEWEST_SECONDS = 3.0
_FIRST_FRACTION, _LAST_FRACTION = 0.1, 0.97
"""Beyond the last, a fit is checking its result, which its progress says nothing about."""
_LEAST_GAIN = 0.03
"""As a share of what is left. Less is too little to extrapolate from."""
_CONVERGED = 0.02
"""What the solver reports as left when it ends."""
_CLEARLY_SLOWER = 2.0
_EARLIER, _AGREEMENT = (0.9, 0.8), 1.5
"""The forecasts at these shares of the time so far must have been within this factor."""
_LIFETIME = 0.25
"""An estimate is counted down for this share of itself, or of the time so far if that is less.
Folds move the progress in jumps, between which no forecast can be confirmed."""
_RESOLUTION = 0.002


class TimeLeft:
    """Times are seconds since the job's start."""

    def __init__(self, time_limit: float | None = None) -> None:
        self._time_limit = time_limit or math.inf
        self._stage: int | None = None
        self._times: list[float] = []
        self._fractions: list[float] = []
        self._end = self._expiry = 0.0

    def at(self, now: float, fraction: float, stage: int | None) -> float | None:
        """Note the progress, and give the seconds left.

        Each stage has a pace of its own, and None is one whose progress says nothing about time.
        """
        if stage is None or stage != self._stage:
            self._stage, self._times, self._fractions, self._expiry = stage, [now], [fraction], 0.0
        elapsed = now - self._times[0]
        if now - self._times[-1] > _RESOLUTION * elapsed:
            self._times.append(now)
            self._fractions.append(fraction)
        if elapsed >= _FEWEST_SECONDS and (left := self._confirmed(elapsed)):
            self._end, self._expiry = now + left, now + _LIFETIME * min(left, elapsed)
        if now >= min(self._expiry, self._time_limit) or self._done(elapsed) >= _LAST_FRACTION:
            return None
        return float(f"{min(self._end, self._time_limit) - now:.2g}")

    def _confirmed(self, elapsed: float) -> float | None:
        has_moved = self._done(elapsed) > self._done(_EARLIER[0] * elapsed)
        if not has_moved or (left := self._forecast(elapsed)) is None:
            return None
        for share in _EARLIER:
            earlier = self._forecast(share * elapsed) or math.inf
            if not 1 / _AGREEMENT <= earlier / (left + (1 - share) * elapsed) <= _AGREEMENT:
                return None
        return left

    def _forecast(self, elapsed: float) -> float | None:
        """From the first so many seconds of the stage, by the later half of them."""
        half, done = self._done(elapsed / 2), self._done(elapsed)
        if not _FIRST_FRACTION <= done < _LAST_FRACTION or done - half < _LEAST_GAIN * (1 - done):
            return None
        steady = (1 - done) / (done - half)
        converging = math.log((1 - done) / _CONVERGED) / math.log((1 - half) / (1 - done))
        slowing = math.log(max(1, half / (done - half))) / math.log(_CLEARLY_SLOWER)
        return float(elapsed / 2 * steady * max(1, converging / steady) ** min(1, slowing))

    def _done(self, elapsed: float) -> float:
        """The share that had been done by then, of what was left when the stage began."""
        first = self._fractions[0]
        then = self._fractions[bisect_right(self._times, self._times[0] + elapsed) - 1]
        return (then - first) / (1 - first or 1)
