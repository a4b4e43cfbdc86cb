from itertools import islice

import numpy as np
import pytest

from helpers import SHIPPED, airframe
from quadtool.learning.actor import FrozenActor
from quadtool.training.names import ALGORITHMS
from quadtool.training.subjects import Bench, settings_for
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.errors import InputError
from quadtool_sim.variant import Variant

OFF_POLICY = {"updates": 120, "updates_per_step": 1, "environments": 16, "warm_up_steps": 10, "replay_size": 1000}
ON_POLICY = {"updates": 64, "environments": 16, "rollout": 16, "batch": 64, "epochs": 2}
PROPOSALS = {"priority": 0.6, "td_lambda": 0.7}


def trainer(subject, seed=0, device="cpu", algorithm="sac", changes=None, **variant):
    variant, short = Variant(training_worlds=3, **variant), ON_POLICY if "ppo" in algorithm else OFF_POLICY
    small = {"actor_layers": (32, 32), "critic_layers": (32, 32)}
    settings = settings_for(subject, airframe(), algorithm, 1, variant, short | small | (changes or {}))
    controller = Bundle.load(SHIPPED).policy("controller") if subject == "planner" else None
    if variant.recipe == "paper":
        controller = lambda features: np.zeros((len(features), 4), np.float32)  # noqa: E731
    return Bench(airframe(), Sensor(), variant, seed).trainer(subject, settings, controller, device)


def trained(trainer):
    list(trainer.steps())
    return trainer.learner.actor.parameters.tolist()


CASES = [
    *(("controller", {"algorithm": algorithm}) for algorithm in ALGORITHMS),
    *(("multi-target", {"algorithm": algorithm, "changes": PROPOSALS}) for algorithm in ("sac", "ddpg", "kppo")),
    ("planner", {}),
    ("planner", {"algorithm": "ppo", "plan_hz": 20}),
    ("planner", {"algorithm": "ppo", "plan_hz": 30, "single_layer": True}),
    ("controller", {"control_hz": 80}),
    *((subject, {"recipe": "paper"}) for subject in ("controller", "planner", "track")),
]


@pytest.mark.parametrize("subject, options", CASES, ids=str)
def test_a_seed_fixes_the_result_even_across_a_checkpoint(subject, options, device, tmp_path):
    stopped, resumed, other = (trainer(subject, seed, device, **options) for seed in (0, 0, 1))
    list(islice(stopped.steps(), 70))
    stopped.save(tmp_path / "checkpoint")
    resumed.restore(tmp_path / "checkpoint")
    assert 0 < resumed.learner.updates == stopped.learner.updates
    assert trained(resumed) == trained(stopped) != trained(other)
    assert np.isfinite(trained(resumed)).all()


@pytest.mark.parametrize("algorithm", ["sac", "kppo"])
def test_each_proposal_changes_what_is_learned(algorithm):
    changes = [{"td_lambda": 1}, {"td_lambda": 0.7}, {"td_lambda": 1, "priority": 0.6}]
    assert len({tuple(trained(trainer("hover", algorithm=algorithm, changes=each))) for each in changes}) == 3


def test_a_checkpoint_from_any_device_resumes_on_the_cpu(device, tmp_path):
    stopped, resumed = trainer("controller", device=device), trainer("controller")
    list(islice(stopped.steps(), 70))
    stopped.save(tmp_path / "checkpoint")
    resumed.restore(tmp_path / "checkpoint")
    features = stopped.task.law.features
    assert resumed.policy()(features).tolist() == stopped.policy()(features).tolist()
    assert trained(resumed) != stopped.learner.actor.parameters.tolist()


def test_a_damaged_or_foreign_checkpoint_is_refused(tmp_path):
    trainer("controller").save(path := tmp_path / "checkpoint")
    with pytest.raises(InputError, match="does not fit"):
        trainer("planner").restore(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        trainer("controller").restore(path)


def test_a_stored_controller_is_the_same_and_does_nothing_at_equilibrium(tmp_path):
    trained(learner := trainer("controller"))
    learner.policy().save(tmp_path / "policy")
    stored, features = FrozenActor.load(tmp_path / "policy"), learner.task.law.features
    assert stored(features).tolist() == learner.policy()(features).tolist()
    assert stored(features).any() and not stored(np.zeros_like(features[:1])).any()
