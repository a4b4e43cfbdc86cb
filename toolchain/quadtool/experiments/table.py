"""Tables of cases, as Markdown and as plots."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from quadtool.experiments.campaign import Campaign, Case
from quadtool.experiments.summary import Column, Summary, verdict
from quadtool_bridge.files import replacing

MOST_PLOTTED = 60  # rows


@dataclass(frozen=True)
class Row:
    label: str
    case: Case
    published: str = ""


@dataclass(frozen=True)
class Claim:
    text: str
    column: Column
    better: str  # the labels of rows
    others: Sequence[str]


@dataclass(frozen=True)
class Table:
    name: str  # of its plot's file
    title: str
    columns: Sequence[Column]
    plotted: Column
    rows: Sequence[Row]
    note: str = ""
    published: str = ""  # the heading over the paper's figures
    claims: Sequence[Claim] = ()
    over_any_controller: bool = False

    def summaries(self, campaign: Campaign) -> dict[str, Summary]:
        return {row.label: Summary(campaign.entries_of(row.case), self.over_any_controller) for row in self.rows}

    def verdicts(self, campaign: Campaign) -> dict[str, str]:
        found = self.summaries(campaign)
        return {c.text: verdict(found[c.better], [found[label] for label in c.others], c.column) for c in self.claims}

    def markdown(self, campaign: Campaign) -> str:
        found, beside = self.summaries(campaign), bool(self.published)
        lines = [["", *(column.title for column in self.columns), *[self.published] * beside, "Inconclusive"]]
        for row in self.rows:
            summary = found[row.label]
            lines.append([row.label, *map(summary.cell, self.columns), *[row.published] * beside, summary.caveat])
        parts = [f"## {self.title}", self.note, _grid(lines)]
        if self.claims:
            parts.append(_grid([["The paper's claim", "Here"], *map(list, self.verdicts(campaign).items())]))
        return "\n\n".join(filter(None, [*parts, f"![Each seed's figure, and the learning curves]({self.name}.png)"]))

    def plot(self, campaign: Campaign, folder: Path) -> None:
        found = list(self.summaries(campaign).items())[:MOST_PLOTTED]
        figure = Figure(figsize=(11, max(3.2, 0.8 + 0.24 * len(found))), layout="constrained")
        seeds, curves = figure.subplots(1, 2)
        for place, (_, summary) in enumerate(found):
            colour, values = colormaps["tab20"](2 * place % 20 + place // 10 % 2), summary.values(self.plotted)
            seeds.plot(values, [place] * len(values), "o", color=colour, fillstyle="none" if summary.caveat else "full")
            if learned := [entry.curve for entry in summary.done if entry.curve]:
                curve = np.array(learned, float).mean(axis=0)
                if not self._is_printed(place):  # the papers' rewards are on another scale
                    curves.plot(np.linspace(0, 100, len(curve) + 1)[1:], curve, color=colour)
        seeds.set_yticks(range(len(found)), [label for label, _ in found], parse_math=False)
        seeds.set(ylim=(len(found) - 0.5, -0.5), xlabel=f"{self.plotted.title}, for each seed; hollow if inconclusive")
        if self.plotted.figure.endswith("error") and any(summary.values(self.plotted) for _, summary in found):
            seeds.set_xscale("log")
        seeds.xaxis.set_major_formatter(lambda value, _: self.plotted.show(value))
        seeds.xaxis.set_minor_formatter("")
        seeds.tick_params(labelsize=8)
        seeds.grid(alpha=0.3)
        all_printed = all(row.case.options.get("recipe") == "paper" for row in self.rows)
        curves.set(xlabel="Training, %", ylabel="Return of an episode" if all_printed else "Reward for a step")
        with replacing(folder / f"{self.name}.png") as file:
            figure.savefig(file, format="png", dpi=80, metadata={"Software": None})

    def _is_printed(self, place: int) -> bool:
        printed = [row.case.options.get("recipe") == "paper" for row in self.rows]
        return printed[place] and not all(printed)


def _grid(lines: Sequence[Sequence[str]]) -> str:
    escaped = [[cell.translate({ord(mark): "\\" + mark for mark in "\\|<>`"}) for cell in line] for line in lines]
    return "\n".join("| " + " | ".join(line) + " |" for line in [escaped[0], ["---"] * len(lines[0]), *escaped[1:]])


def write_tables(path: Path, opening: str, tables: Sequence[Table], campaign: Campaign) -> None:
    """The page, with its plots beside it."""
    for table in tables:
        table.plot(campaign, path.parent)
    text = "\n\n".join([opening, *(table.markdown(campaign) for table in tables)]) + "\n"
    with replacing(path) as file:
        file.write(text.encode())
