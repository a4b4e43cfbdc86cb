"""The flight log, from a flight on a clock that the test turns."""

import base64
import errno
import json
from copy import copy
from types import SimpleNamespace

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import Writer

from desk import Desk
from helpers import world_of
from quadtool_bridge.errors import InputError
from quadtool_bridge.log import recorder, topics
from quadtool_bridge.log.preamble import preamble_for
from quadtool_bridge.log.reader import FlightLog
from quadtool_bridge.log.replay import replay
from quadtool_sim.world.shapes import CYLINDER, make_shapes


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """With a post to avoid, a reset, a missing scan, a takeover and a second engagement."""
    path, post = tmp_path_factory.mktemp("logs") / "flight.mcap", make_shapes(CYLINDER, [[7, 0, -3]], [0.6, 0.6, 6])
    with pytest.MonkeyPatch.context() as monkeypatch:
        flown = Desk(monkeypatch, world_of(post, start=(0, 0, -3), goal=(20, 0, -3), low=(-10, -10, -6)))
        writer, run, mail = recorder.Recorder(path, preamble_for(flown.orders, 1.0)), flown.run, flown.mail

        ticks = copy(mail.ticks)  # a reader of its own, as in another process

        def run_and_write(seconds, **options):
            for _ in range(round(10 * seconds)):
                ended = run(0.1, **options)
                writer.write(mail.scans.drain(), ticks.drain(), [mail.events.peek()] * bool(mail.events.peek()))
                if ended:
                    return True

        flown.run = run_and_write
        flown.engage(then=1)
        flown.px4.reset_estimate(np.array([0.2, 0.5, 0]))
        flown.sees = lambda _: None
        flown.run(0.2)
        flown.sees = lambda points: points
        flown.run(1)
        flown.loop.stopping = True
        flown.run(3)
        flown.loop.stopping = False
        flown.engage(then=1)
        writer.finish()
    return path


def test_replay_reproduces_every_plan_and_command(log):
    result = replay(FlightLog(log))
    assert (result.plan_error, result.command_error, result.lost_steps) == (0, 0, 0)
    assert result.steps > 50 and result.ticks > 800


def test_replay_shows_another_navigator_up(log):
    flight = FlightLog(log)
    flight.orders.briefing.errand.goal[1] += 3
    result = replay(flight)
    assert result.plan_error > 0.1 and result.command_error > 0.1


def test_it_is_indexed_mcap_whose_messages_have_the_fields_of_their_schemas(log):
    with log.open("rb") as file:
        messages = list(make_reader(file, validate_crcs=True).iter_messages())
    assert {channel.topic for _, channel, _ in messages} == set(topics.SCHEMAS)
    for schema, _, message in messages:
        assert json.loads(message.data).keys() == json.loads(schema.data)["properties"].keys()
    cloud = json.loads(next(message for _, channel, message in messages if channel.topic == topics.SCANS).data)
    points = np.frombuffer(base64.b64decode(cloud["data"]), "<f4").reshape(-1, cloud["point_stride"] // 4)
    assert np.median(points[:, 2]) == pytest.approx(3, abs=0.1)  # the ground


@pytest.mark.parametrize("tail", [b"", bytes(9000), b"\xa5" * 9000], ids=["kill", "zeros", "junk"])
@pytest.mark.parametrize("share", [0.31, 0.5, 0.97])
def test_a_log_that_was_cut_short_is_read_as_far_as_it_goes(log, tmp_path, share, tail):
    data = log.read_bytes()
    (cut := tmp_path / "cut.mcap").write_bytes(data[: int(share * len(data))] + tail)
    whole, part = list(FlightLog(log).messages(topics.TICKS)), list((flight := FlightLog(cut)).messages(topics.TICKS))
    assert not flight.whole and part == whole[: len(part)] and len(part) > (share - 0.2) * len(whole)


def test_reading_stops_at_a_chunk_that_fails_its_checksum(log, tmp_path):
    with log.open("rb") as file:
        chunk = make_reader(file).get_summary().chunk_indexes[20]
    data = bytearray(log.read_bytes())
    data[chunk.chunk_start_offset + 33] ^= 1  # after the opcode, the length, two times and a size
    (damaged := tmp_path / "damaged.mcap").write_bytes(data)
    flight = FlightLog(damaged)
    dates = [date for _, date, _ in flight.dated_messages(topics.TICKS)]
    assert not flight.whole and dates[-1] < chunk.message_end_time / 1e9


@pytest.mark.parametrize("length, cause", [(0, "not an MCAP file"), (500, "ends before its first tick")])
def test_what_is_no_log_is_refused(log, tmp_path, length, cause):
    (path := tmp_path / "x.mcap").write_bytes(log.read_bytes()[:length])
    with pytest.raises(InputError, match=cause):
        FlightLog(path)


def test_on_a_full_disk_the_logger_says_so_and_still_shows_events(monkeypatch, tmp_path, capsys):
    flown, turns = Desk(monkeypatch), iter(range(6, -1, -1))

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(recorder.Writer, "flush", full)
    monkeypatch.setattr(recorder.os, "nice", int)
    monkeypatch.setattr(recorder.time, "sleep", lambda _: flown.loop.say("still flying"))
    recorder.record(
        SimpleNamespace(holds=turns.__next__), tmp_path / "f.mcap", preamble_for(flown.orders, 1.0), flown.mail
    )
    shown = capsys.readouterr().err
    assert "No space left" in shown and shown.endswith("still flying\n")


def test_a_log_of_version_1_replays_exactly(log, tmp_path):
    added = "directives directive home charge push goal descending reached"
    added += " px4 returns external odometry_anchor mission_mark"

    def stripped(data):
        return {name: value for name, value in data.items() if name not in added.split()}

    with log.open("rb") as new, (tmp_path / "old.mcap").open("wb") as old:
        reader, writer, channels = make_reader(new), Writer(old), {}
        writer.start()
        for each in reader.iter_attachments():
            header = json.loads(each.data) if each.name == "flight.json" else None
            data = (
                json.dumps(header | {"version": 1, "conduct": stripped(header["conduct"])}).encode()
                if header
                else each.data
            )
            writer.add_attachment(0, 0, each.name, each.media_type, data)
        for _, channel, message in reader.iter_messages(log_time_order=False):
            number = channels[channel.id] = channels.get(channel.id) or writer.register_channel(
                channel.topic, "json", 0
            )
            writer.add_message(number, message.log_time, json.dumps(stripped(json.loads(message.data))).encode(), 0)
        writer.finish()
    assert replay(FlightLog(tmp_path / "old.mcap")) == replay(FlightLog(log))
