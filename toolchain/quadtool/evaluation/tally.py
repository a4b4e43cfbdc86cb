"""Many flights' verdicts as rates."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import Any

from quadtool.evaluation.course import Verdict
from quadtool_sim.world.world import World

LISTED = 5  # worlds named for each cause


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """At 95 % confidence. Unlike the usual one, it stays honest near 100 %."""
    z = NormalDist().inv_cdf(0.975)
    middle, spread = successes + z * z / 2, z * math.sqrt(successes * (trials - successes) / trials + z * z / 4)
    return max((middle - spread) / (trials + z * z), 0.0), min((middle + spread) / (trials + z * z), 1.0)


def tally(worlds: Sequence[World], verdicts: Sequence[Verdict], crossings: int = 1) -> dict[str, Any]:
    good = [(world, v.score) for world, v in zip(worlds, verdicts, strict=True) if v.score.outcome == "success"]
    failed = [verdict for verdict in verdicts if verdict.score.outcome != "success"]
    collisions = sum(verdict.score.outcome == "collision" for verdict in failed)
    interventions = Counter(change.cause for verdict in verdicts for change in verdict.interventions)
    steps = sum(verdict.steps for verdict in verdicts)
    detours = [
        score.length / distance / crossings for world, score in good if (distance := math.dist(world.start, world.goal))
    ]
    return {
        "worlds": len(worlds),
        "success_rate": len(good) / len(worlds),
        "success_interval": wilson_interval(len(good), len(worlds)),
        "collision_rate": collisions / len(worlds),
        "collision_interval": wilson_interval(collisions, len(worlds)),
        "mean_time": fmean(score.time for _, score in good) if good else None,
        "mean_detour": fmean(detours) if detours else None,
        "shielded_share": interventions.total() / steps,
        "interventions": dict(interventions.most_common()),
        "failures": {verdict.world: verdict.score.outcome for verdict in failed},
        "causes": {verdict.world: verdict.cause for verdict in failed},
        "seconds_flown": steps / 10,
    }


def report(summary: dict[str, Any]) -> str:
    worlds, (low, high) = summary["worlds"], summary["success_interval"]
    lines = [
        f"{worlds - len(summary['failures'])} of {worlds} flights succeeded: {summary['success_rate']:.1%}, "
        f"or {low:.1%} to {high:.1%} at 95 % confidence."
    ]
    if summary["mean_time"] is not None:
        lines.append(f"They took {summary['mean_time']:.1f} s on average.")
    if summary["shield"]:
        lines.append(f"The shield changed {summary['shielded_share']:.1%} of the plans.")
    for cause, count in Counter(summary["causes"].values()).most_common():
        names = [name for name, its_cause in summary["causes"].items() if its_cause == cause]
        lines.append(f"  {count} × {cause} ({', '.join(names[:LISTED])}{', ...' * (count > LISTED)})")
    if summary["report"]:
        lines.append(f"The report, with replays of the worst flights, is {summary['report']}")
    return "\n".join(lines)
