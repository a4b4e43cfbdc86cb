"""The clock, the mailboxes and the helper processes."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from helpers import SHIPPED, post_seven, world_of
from quadtool_bridge.autonomy.records import Tick
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.runtime import clock
from quadtool_bridge.runtime.child import Child
from quadtool_bridge.runtime.clock import PERIOD, Ticker
from quadtool_bridge.runtime.mail import Mail
from quadtool_bridge.runtime.mailbox import Mailbox
from quadtool_bridge.runtime.orders import Conduct, Orders
from quadtool_bridge.runtime.planning import Planning
from quadtool_bridge.sensors.cloud import Cloud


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


def test_deadlines_do_not_drift_with_the_work(time):
    ticker, missed = Ticker(), 0
    for work in np.random.default_rng(0).uniform(0, 0.9 * PERIOD, 300):
        time.sleep(work)
        missed += ticker.wait()
    assert (time.now, missed) == (approx(102), 0)


def test_a_stall_is_counted_and_never_made_up(time):
    ticker = Ticker()
    time.sleep(3.5 * PERIOD)
    assert (ticker.wait(), ticker.wait(), time.now - 100) == (3, 0, approx(5 * PERIOD))


def test_a_mailbox_gives_only_the_newest_value_and_never_half_of_one():
    box = Mailbox(4)
    assert box.take() is None
    box.post([1, 2, 3], 1.0)
    box.post([4, 5], 2.0)
    assert (box.take().values.tolist(), box.take(), box.peek().time) == ([4, 5], None, 2.0)
    box._slot(2)[34] ^= 1  # as by a writer that has come round again
    assert box.peek() is None


def test_a_reader_that_falls_behind_loses_the_oldest_letters_and_holds_nobody_up():
    box = Mailbox(1, depth=4)
    for number in range(10):
        box.post([number])
    assert ([letter.values[0] for letter in box.drain()], box.drain()) == ([6, 7, 8, 9], [])


def test_a_child_takes_a_mailbox_that_is_small_enough_to_share_its_memory():
    box = Mailbox(1)
    with Child("helper", post_seven, box) as child:
        child.process.join(60)
    assert box.peek().values.tolist() == [7]


@pytest.mark.parametrize("rate, plans", [(10, 600), (30, 200)])
def test_a_sensor_that_runs_a_little_fast_leaves_no_gap_in_the_plans(rate, plans):
    bundle = Bundle.load(SHIPPED)
    manifest = bundle.manifest.model_copy(update={"sensor": bundle.manifest.sensor.model_copy(update={"rate": rate})})
    mail, tick, times = Mail(), Tick(), []
    planning = Planning(Orders(replace(bundle, manifest=manifest), world_of().briefing(0.38), Conduct()), mail)
    tick.state[:7] = 2, 10, -2, 0, 0, 0, 1
    for now in 0.9984 / rate * np.arange(600):  # as a Mid-360's sweeps of whole packets do
        mail.ticks.post(tick.values, now)
        planning.take(Cloud(np.zeros((3, 0), np.float32), np.zeros(0, np.float32), now))
        times += [letter.time for letter in mail.plans.drain()]
    assert len(times) == approx(plans, abs=1) and np.diff(times).max() < 0.14
