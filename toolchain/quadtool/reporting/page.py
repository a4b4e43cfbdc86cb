"""One HTML file that holds its data, its scripts and plotly."""

import html
from importlib.resources import files
from pathlib import Path
from string import Template

from quadtool.reporting.model import Page
from quadtool_bridge.files import replacing

REPORT = "report.html"  # in the folder of a run or an evaluation
ASSETS = Path(__file__).parent / "assets"
SCRIPTS = "common", "charts", "camera", "painter", "solids", "scene", "timeline", "flight", "page"


def write_page(path: Path, page: Page) -> None:
    text = Template(_asset("page.html")).substitute(
        title=html.escape(page.title),
        style=_asset("page.css"),
        data=page.model_dump_json().replace("<", "\\u003c"),  # so that no name can end the script that holds it
        plotly=(files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
        scripts="\n".join(_asset(f"{name}.js") for name in SCRIPTS),
    )
    with replacing(path) as file:
        file.write(text.encode())


def _asset(name: str) -> str:
    return (ASSETS / name).read_text("utf-8")
