from itertools import islice

import numpy as np
import pytest

from helpers import SHIPPED, airframe
from quadtool.learning.actor import FrozenActor
from quadtool.learning.trainer import Trainer
from quadtool.training.recipe import FAST
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.errors import InputError
from quadtool_sim.tasks.goto import Goto
from quadtool_sim.tasks.navigate import Navigate

SHORT = {"updates": 120, "updates_per_step": 1, "environments": 16, "warm_up_steps": 10, "replay_size": 1000}


def trainer(role, seed=0, device="cpu"):
    if role == "controller":
        task = Goto(airframe(), 16, seed)
    else:
        task = Navigate(airframe(), Sensor(), Bundle.load(SHIPPED).policy("controller"), 16, seed, worlds=3)
    return Trainer(task, FAST[role].model_copy(update=SHORT), seed, device)


def trained(trainer):
    list(trainer.steps())
    return trainer.learner.actor.parameters.tolist()


@pytest.mark.parametrize("role", ["controller", "planner"])
def test_a_seed_fixes_the_result_even_across_a_checkpoint(role, device, tmp_path):
    stopped, resumed = trainer(role, device=device), trainer(role, device=device)
    list(islice(stopped.steps(), 70))
    stopped.save(tmp_path / "checkpoint")
    resumed.restore(tmp_path / "checkpoint")
    assert resumed.updates == 60
    assert trained(resumed) == trained(trainer(role, 0, device)) != trained(trainer(role, 1, device))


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
