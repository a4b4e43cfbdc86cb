"""The report of an evaluation."""

from collections import Counter

import numpy as np

from quadtool.reporting.model import Chart, Figure, Listing, Page, Row, Section
from quadtool.reporting.parts import CLEARANCE, clearance_text, histogram, shield_figures
from quadtool.reporting.results import Outcome, Results

MOST_ROWS, MOST_BINS = 1000, 30


def evaluation_page(results: Results) -> Page:
    s, flights = results.summary, results.flights
    about = ["Evaluation", results.source, f"seed {results.seed}", s.precision, f"{s.planner} planner"]
    listed = "Flights, the worst first" if len(flights) <= MOST_ROWS else f"The worst {MOST_ROWS:,} flights"
    heads = ["World", "Outcome", "Cause", "Time", "Length", "Least clearance", "Plans shielded"]
    rows = [_row(flight, len(results.replays)) for flight in flights[:MOST_ROWS]]
    return Page(
        title=s.bundle,
        subtitle=" · ".join([*about, "shield on" if s.shield else "no shield"]),
        figures=_figures(results),
        opening=Section(listings=[Listing(title=f"{listed}; ▶ opens a replay", heads=heads, rows=rows)]),
        flights=results.replays,
        sections=[Section(title="All flights", listings=_causes(results), charts=_histograms(flights))],
    )


def _row(flight: Outcome, replays: int) -> Row:
    length = "" if flight.length is None else f"{flight.length:.1f} m"
    clearance = "" if flight.clearance is None else clearance_text(flight.clearance)
    numbers = f"{flight.time:.1f} s", length, clearance, f"{flight.shielded} of {flight.plans}"
    return Row(
        cells=[flight.world, flight.outcome, flight.cause or "", *numbers],
        level="success" if flight.outcome == "success" else "failure",
        flight=flight.replay if flight.replay in range(replays) else None,
    )


def _figures(results: Results) -> list[Figure]:
    s, flights = results.summary, results.flights

    def rate(name: str, share: float, interval: tuple[float, float]) -> Figure:
        note = f"{round(share * len(flights)):,} of {len(flights):,}; {interval[0]:.1%} to {interval[1]:.1%} at 95 %"
        return Figure(name=name, value=f"{share:.1%}", note=note)

    figures = [rate("Success", s.success_rate, s.success_interval)]
    figures += [rate("Collisions", s.collision_rate, s.collision_interval)]
    if s.mean_time is not None:
        figures.append(Figure(name="Mean time", value=f"{s.mean_time:.1f} s", note="of the successes"))
    if s.mean_detour is not None:
        figures.append(Figure(name="Mean detour", value=f"{s.mean_detour:.2f}", note="length over straight distance"))
    return figures + shield_figures(sum(f.shielded for f in flights), sum(f.plans for f in flights) * s.shield)


def _causes(results: Results) -> list[Listing]:
    failures = Counter(flight.cause or "" for flight in results.flights if flight.outcome != "success")
    tallies = (
        ("Failures", "Flights", failures),
        ("The shield's changes", "Plans", Counter(results.summary.interventions)),
    )
    return [
        Listing(title=title, heads=["Cause", unit], rows=[Row(cells=[c, f"{n:,}"]) for c, n in counts.most_common()])
        for title, unit, counts in tallies
        if counts
    ]


def _histograms(flights: list[Outcome]) -> list[Chart]:
    good = [flight for flight in flights if flight.outcome == "success"]
    bins = min(len(good) // 4 + 1, MOST_BINS)
    spreads = {
        ("Least clearance of the successes", CLEARANCE): [flight.clearance for flight in good],
        ("Time of the successes", "s"): [flight.time for flight in good],
    }
    return [
        Chart(title=title, x_label=unit, series=[histogram("flights", np.array(values, float), bins)], histogram=True)
        for (title, unit), values in spreads.items()
        if values
    ]
