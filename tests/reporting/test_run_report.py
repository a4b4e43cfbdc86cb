"""Reports of training runs."""

from contextlib import closing
from pathlib import Path

from tensorboard.summary import Writer

from helpers import airframe
from quadtool.training.run import Record, Run, Stage
from quadtool.training.subjects import settings_for
from quadtool.workspace import note_latest
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.gate import Check, Gate
from reporting.pages import HOSTILE, content, texts


def write_run(gate, *sittings, tag="reward"):
    """Each sitting is a curve's values by update."""
    Path("mine").mkdir()
    run = Run(Path("mine"), Record(seed=3, airframe=airframe(), sensor=Sensor(name=HOSTILE)))
    run.set_stages({"controller": Stage(settings=settings_for("controller", run.record.airframe), gate=gate)})
    for points in sittings:
        with closing(Writer(str(run.curves("controller")))) as curves:
            for update, value in points.items():
                curves.add_scalar(f"controller/{tag}", value, update)
    note_latest(run.folder)


def test_a_resumed_run_has_one_curve_and_says_how_to_go_on(quadtool):
    write_run(None, {10: 1.0, 20: 2.0, 30: 9.0, 40: 9.0}, {25: 3.0, 35: 4.0})
    page = content(Path(quadtool("report").summary["report"]))
    points = page.sections[0].charts[0].series[0].points
    assert (points["x"].tolist(), points["y"].tolist()) == ([10, 20, 25, 35], [1, 2, 3, 4])
    assert page.verdict.text == "unfinished: resume with quadtool train controller --out mine"


def test_failed_checks_come_first_and_names_stay_text_even_in_plotly(quadtool, opened):
    checks = [Check(name="crashes", value=0, limit=0), Check(name="step_time", value=float("inf"), limit=1, unit="s")]
    write_run(Gate(checks=checks), {10: 1.0, 20: 2.0}, tag=HOSTILE)
    browser = opened(Path(quadtool("report", "mine", "--out", "pages/run.html").summary["report"]))
    assert texts(browser, ".opening tbody td")[:4] == ["controller", "step time", "failed", "never reached"]
    assert HOSTILE in texts(browser, "header p")[0] and HOSTILE in texts(browser, ".caption h3")
    browser.execute_script("""
        const plot = document.querySelector(".chart");
        return Plotly.relayout(plot, { showlegend: true });
    """)
    assert texts(browser, ".legendtext") == [HOSTILE] and browser.find_elements("css selector", "img") == []
