"""A learning curve, and whether it had levelled off by its end."""

from dataclasses import dataclass

import numpy as np

from quadtool.learning.trainer import Trainer
from quadtool_bridge.autonomy.lanes import Array

BINS = 20
FINAL_BINS = 4  # whose mean is the final level; the curve must have come to it before they begin
BAND = 0.1  # share of the whole gain within which the curve counts as level
LAST_RISE = 0.05  # share of it by which the final level may differ from that of the bins before


@dataclass(frozen=True)
class History:
    """Training in equal parts."""

    step_rewards: Array  # the mean in each part
    episode_returns: Array  # the mean of those that ended in it; NaN if none did
    episodes: Array  # that had ended by its end
    returns: Array  # of every episode


def train(trainer: Trainer) -> History:
    steps = trainer.learner.step_count
    running, rewards = np.zeros(trainer.task.fleet.count), np.empty(steps)
    parts: list[list[float]] = [[] for _ in range(min(BINS, steps))]
    for step, (reward, ended) in enumerate(trainer.steps()):
        running += reward
        rewards[step] = reward.sum() / len(reward)
        parts[step * len(parts) // steps] += running[ended].tolist()
        running[ended] = 0
    return History(
        np.array([part.mean() for part in np.array_split(rewards, len(parts))]),
        np.array([np.mean(part) if part else np.nan for part in parts]),
        np.cumsum([len(part) for part in parts]),
        np.concatenate(parts),
    )


def levelled_at(curve: Array) -> float | None:
    """After how many parts the curve comes near its final level for good. None if it never rose, or had not stopped."""
    known = np.flatnonzero(np.isfinite(curve))
    if len(known) < BINS // 2:
        return None
    values = curve[known]
    final, noise = values[-FINAL_BINS:].mean(), np.diff(values[len(values) // 2 :]).std() / np.sqrt(2)
    gain, rise = final - values[0], final - values[-2 * FINAL_BINS : -FINAL_BINS].mean()
    if gain <= 4 * noise or abs(rise) > max(LAST_RISE * gain, 2 * noise):
        return None
    near = final - max(BAND * gain, 2 * noise)
    last = np.flatnonzero(values[:-FINAL_BINS] < near)[-1]
    return float(np.interp(near, values[last : last + 2], known[last : last + 2] + 0.5))
