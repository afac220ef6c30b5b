"""Timing rival calls in one process."""

import numpy as np

from hedgerow.device.stopwatch import time_calls


def side_by_side(*entrants):
    """The median microseconds of each call on its rows, in turns, so that a drift meets all."""
    rounds = [[time_calls(*each, 0.2, 20, 10**6) for each in entrants] for _ in range(5)]
    return [float(np.median(np.concatenate(times))) for times in zip(*rounds, strict=True)]
