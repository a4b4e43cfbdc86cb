"""Reading a report, as data and in the browser."""

import re

import numpy as np

from quadtool.reporting.model import Page

HOSTILE = "</script><!--<img src=x onerror=alert(1)>&amp;<b>$data é"
COUNT_PIXELS = """
const canvas = document.querySelector("canvas"), { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
const wanted = COLOURS[arguments[0]].match(/\\w\\w/g).map((pair) => parseInt(pair, 16));
return range(data.length / 4).filter((k) => data[4 * k + 3] > 150 && wanted.every((part, n) => Math.abs(data[4 * k + n] - part) < 30)).length;
"""  # noqa: E501


def content(path):
    return Page.model_validate_json(re.search(r'"application/json">(.*?)</script>', path.read_text("utf-8"))[1])


def returns_of(flight):
    """In the world."""
    sweeps, points = flight.scans.sweeps, flight.scans.points
    return np.column_stack([sweeps[axis].repeat(sweeps["count"].astype(int)) + points[axis] / 100 for axis in "xyz"])


def texts(browser, selector):
    return [found.get_attribute("textContent") for found in browser.find_elements("css selector", selector)]


def pixels_of(browser, layer):
    """How many of the replay's have that layer's colour."""
    return browser.execute_script(COUNT_PIXELS, layer)
