"""What can be trained, and with what. The command line imports this, so it imports nothing slow."""

from typing import Literal, get_args

Algorithm = Literal["sac", "sac-v", "ddpg", "ppo", "ppo-kl", "kppo"]
Subject = Literal["controller", "planner", "track", "hover", "height", "speed", "multi-target"]

RECORD = "run.json"  # in a run's folder
ALGORITHMS: tuple[Algorithm, ...] = get_args(Algorithm)
SUBJECTS: tuple[Subject, ...] = get_args(Subject)


def title_of(subject: Subject) -> str:
    return subject if subject in ("controller", "planner") else f"{subject} policy"
