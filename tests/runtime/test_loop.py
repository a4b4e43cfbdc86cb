"""The pieces of the control loop, on a clock and an autopilot that the test controls."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx

from helpers import LEVEL, SHIPPED, world_of
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.errors import FlightError
from quadtool_bridge.link.mavlink import Mode
from quadtool_bridge.runtime import clock
from quadtool_bridge.runtime.clock import PERIOD, Ticker
from quadtool_bridge.runtime.flight import Navigation, land, target_at
from quadtool_bridge.runtime.mailbox import Mailbox
from quadtool_bridge.runtime.pilot import Pilot, TakenOverError
from quadtool_bridge.runtime.planning import WANTED, Mailboxes


class FakeTime:
    now = 100.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def time(monkeypatch):
    monkeypatch.setattr(clock, "time", fake := FakeTime())
    return fake


@pytest.fixture
def pilot(time):
    """Its autopilot hovers at the start of `world_of()`, and keeps what it is sent."""
    autopilot = SimpleNamespace(mode=Mode.OFFBOARD, state=(2, 10, -2, 0, 0, 0, *LEVEL, 0, 0, 0), sent=[])
    autopilot.intended_mode = Mode.OFFBOARD
    autopilot.poll = lambda: setattr(autopilot, "state_time", time.now)
    autopilot.send_target = autopilot.sent.append
    autopilot.send_rates = lambda rates, throttle: autopilot.sent.append([*rates, throttle])
    return Pilot(autopilot, Bundle.load(SHIPPED))


def test_deadlines_do_not_drift_with_the_work(time):
    ticker = Ticker()
    for work in np.random.default_rng(0).uniform(0, 0.9 * PERIOD, 300):
        time.sleep(work)
        ticker.wait()
    assert (ticker.seconds, ticker.missed) == (approx(2), 0)


def test_a_stall_is_counted_and_never_made_up(time):
    ticker = Ticker()
    time.sleep(3.5 * PERIOD)
    ticker.wait()
    ticker.wait()
    assert (ticker.seconds, ticker.ticks, ticker.missed) == (approx(5 * PERIOD), 2, 3)


def test_a_mailbox_gives_only_the_newest_value_and_never_half_of_one():
    box = Mailbox(4)
    assert box.take() is None
    box.post([1, 2, 3], 1.0)
    box.post([4, 5], 2.0)
    assert (box.take().values.tolist(), box.take(), box.peek().time) == ([4, 5], None, 2.0)
    box._memory[3] = 9  # as by a writer that died in the middle
    assert box.peek() is None


def test_the_first_learned_command_is_the_hover_throttle_that_was_measured(pilot):
    pilot.engage(0.62)
    next(pilot.ticks(1))
    pilot.steer(target_at(np.array([2, 10, -2]), 0.0))
    assert pilot.autopilot.sent == [approx([0, 0, 0, 0.62], abs=1e-4)]


def test_nothing_is_computed_from_a_stale_state(pilot, time):
    next(pilot.ticks(1))
    pilot.autopilot.poll = lambda: None
    with pytest.raises(FlightError, match="no usable state"):
        for _ in pilot.ticks(1):
            pilot.steer(target_at(np.zeros(3), 0.0))
    assert len(pilot.autopilot.sent) <= 0.1 / PERIOD


def test_nothing_is_sent_after_a_takeover(pilot):
    next(pilot.ticks(1))
    pilot.autopilot.mode = Mode.HOLD
    with pytest.raises(TakenOverError, match="Hold"):
        pilot.steer(target_at(np.zeros(3), 0.0))
    assert not pilot.autopilot.sent


def test_landing_yields_to_a_takeover(pilot):
    pilot.autopilot.intended_mode = Mode.HOLD
    with pytest.raises(TakenOverError, match="Hold"):
        land(pilot)


def test_what_queued_up_during_a_stall_is_not_taken_for_fresh(pilot, time):
    ticks, polls = pilot.ticks(1), iter([pilot.autopilot.poll])
    next(ticks)
    pilot.autopilot.poll = lambda: next(polls, lambda: None)()  # the queue, and then silence
    time.sleep(0.3)
    next(ticks)
    with pytest.raises(FlightError, match="no usable state"):
        pilot.steer(target_at(np.zeros(3), 0.0))


def test_a_short_stall_is_ridden_out_and_a_long_one_ends_the_flight(pilot, time):
    stalls = iter([0, 0.3, 0.7])
    with pytest.raises(FlightError, match=r"stalled for 0\.7 s"):
        for _ in pilot.ticks(5):
            pilot.steer(target_at(np.zeros(3), 0.0))
            time.sleep(next(stalls))
    assert len(pilot.autopilot.sent) == 3


def test_without_plans_the_loop_ticks_on_brakes_and_then_gives_up(pilot, time):
    mail, envelope = Mailboxes(), Bundle.load(SHIPPED).manifest.envelope
    mail.plans.post([3.0] + [0] * (WANTED.stop - 1), time.now)
    with pytest.raises(FlightError, match="no plan"):
        Navigation(envelope, world_of().briefing(0.38), 0.0, mail).fly(pilot, 10)
    speeds = [math.hypot(*target[3:6]) for target in pilot.autopilot.sent]
    assert len(speeds) == approx(3 / PERIOD, abs=2)
    assert max(speeds) > 1 and max(speeds[200:]) < 0.1


def test_a_plan_that_is_not_finite_is_never_adopted(pilot, time):
    mail, envelope = Mailboxes(), Bundle.load(SHIPPED).manifest.envelope
    mail.plans.post([np.nan] * WANTED.stop, time.now)
    assert not Navigation(envelope, world_of().briefing(0.38), 0.0, mail).fly(pilot, 0.2)
    assert pilot.autopilot.sent[-1][:3] == approx([2, 10, -2])
