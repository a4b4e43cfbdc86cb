"""The Gymnasium environments."""

import copy
import pickle
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import quadtool_sim  # noqa: F401 (it registers the ids)
from quadtool_bridge.errors import InputError
from quadtool_sim.envs import picture
from quadtool_sim.envs.vector import TaskVectorEnv

IDS = {f"quadtool/{name}-v0": {} for name in ("Goto", "Track", "Hover", "Height", "Speed", "MultiTarget")}
IDS["quadtool/Navigate-v0"] = {"worlds": 2}
PAPER = [(name, {"recipe": "paper"}) for name in ("quadtool/Goto-v0", "quadtool/Track-v0")]

every_id = pytest.mark.parametrize("name, options", [*IDS.items(), *PAPER], ids=str)


def rollout(env, seed, steps=120):
    rows, rng = [env.reset(seed=seed)[0]], np.random.default_rng(0)
    for _ in range(steps):
        rows += env.step(rng.uniform(-1, 1, env.action_space.shape))[:4]
    return np.concatenate([np.ravel(row) for row in rows]).tolist()


@every_id
def test_it_passes_gymnasiums_own_check_without_a_warning(name, options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(name, render_mode="rgb_array", **options).unwrapped)


@every_id
def test_a_seed_fixes_an_episode_whatever_came_before(name, options):
    used, fresh = (gymnasium.make_vec(name, 3, **options) for _ in range(2))
    assert isinstance(used, TaskVectorEnv)
    assert rollout(used, 1) != rollout(used, 2) == rollout(fresh, 2)


@every_id
def test_one_environment_is_a_vector_of_one(name, options):
    single, vector = gymnasium.make(name, **options), gymnasium.make_vec(name, 1, **options)
    assert rollout(single, 5, 5) == rollout(vector, 5, 5)


@every_id
def test_an_ended_episode_is_restarted_by_the_next_step(name, options):
    env, ended, restarts = gymnasium.make_vec(name, 4, **options), np.zeros(4, bool), 0
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(460):
        observations, rewards, terminated, truncated, info = env.step(env.action_space.sample())
        assert observations in env.observation_space and np.isfinite(rewards).all()
        assert not (rewards[ended].any() or terminated[ended].any() or truncated[ended].any())
        restarts, ended = restarts + ended.sum(), terminated | truncated
        assert info["_is_success"].tolist() == ended.tolist()
    assert restarts >= 4


def test_a_step_of_goto_is_one_tick_unless_more_are_asked_for():
    for ticks, options in (1, {}), (5, {"ticks": 5}):
        env = gymnasium.make("quadtool/Goto-v0", **options)
        env.reset(seed=0)
        truncations = [env.step(np.zeros(4, np.float32))[3] for _ in range(450 // ticks)]
        assert env.unwrapped.task.fleet.ticks == 450 and truncations.index(True) == len(truncations) - 1


@pytest.mark.parametrize("name", ["quadtool/Goto-v0", "quadtool/Hover-v0"])
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_as_the_original_does(name, duplicate):
    env = gymnasium.make_vec(name, 3)
    env.reset(seed=0)
    twin, action = duplicate(env), np.full((3, 4), 0.3)
    ahead = [twin.step(action)[:2] for _ in range(3)]
    np.testing.assert_equal([env.step(action)[:2] for _ in range(3)], ahead)


def test_a_step_before_any_reset_is_refused():
    with pytest.raises(gymnasium.error.ResetNeeded):
        gymnasium.make("quadtool/Goto-v0").step(np.zeros(4))


def test_a_step_does_not_overwrite_what_the_last_one_gave():
    env = gymnasium.make_vec("quadtool/Goto-v0", 70, ticks=150)
    env.reset(seed=0)
    first = env.step(np.zeros((70, 4)))[:4]
    kept = copy.deepcopy(first)
    for _ in range(2):
        env.step(np.ones((70, 4)))
    np.testing.assert_equal(first, kept)


def test_only_a_privileged_observation_holds_the_simulators_truth():
    assert gymnasium.make("quadtool/Goto-v0").observation_space.shape == (18,)
    assert gymnasium.make("quadtool/Goto-v0", privileged=True).observation_space.shape == (34,)
    assert gymnasium.make("quadtool/Hover-v0").observation_space.shape == (12,)


def test_a_frame_shows_the_vehicle_the_target_and_the_obstacles():
    env = gymnasium.make_vec("quadtool/Navigate-v0", 2, worlds=1, render_mode="rgb_array")
    env.reset(seed=0)
    frames = env.render()
    assert len(frames) == 2 and frames[0].shape == (256, 512, 3)
    shown = set(map(tuple, frames[0][:, :250].reshape(-1, 3).tolist()))
    assert {picture.FRONT, picture.TARGET, picture.SOLID} <= shown


@pytest.mark.parametrize("action", [[0, 0, 0], [0, 0, 0, np.nan], [[0, 0, 0, 0]]])
def test_a_bad_action_is_refused(action):
    env = gymnasium.make("quadtool/Hover-v0").unwrapped
    env.reset(seed=0)
    with pytest.raises(InputError, match="4 finite actions"):
        env.step(action)


@pytest.mark.parametrize(
    "name, options, cause",
    [
        ("Goto", {"ticks": 2.5}, "ticks"),
        ("Hover", {"airframe": "x500"}, "unknown key"),
        ("Navigate", {"worlds": 0}, "worlds"),
    ],
)
def test_a_bad_option_is_named(name, options, cause):
    with pytest.raises(InputError, match=cause):
        gymnasium.make(f"quadtool/{name}-v0", **options)
