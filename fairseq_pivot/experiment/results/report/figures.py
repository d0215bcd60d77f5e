"""The report's figures, each as wide as a column of a paper."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter, NullLocator, ScalarFormatter

from fairseq_pivot.evaluation import METRIC_NAMES
from fairseq_pivot.experiment.results.report import answer
from fairseq_pivot.experiment.results.report.answer import Groups
from fairseq_pivot.experiment.results.report.curves import Curves
from fairseq_pivot.experiment.results.report.findings import Result, Training
from fairseq_pivot.experiment.results.report.intervals import estimate

# Okabe and Ito's colours, which readers with any kind of colour vision can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^DvP"
_WIDTH = 3.4  # inches
_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,
    "svg.hashsalt": "",
    "text.parse_math": False,
}


@dataclass(frozen=True)
class Drawn:
    name: str  # of its file
    caption: str
    svg: bytes
    pdf: bytes


def quality(groups: Groups, test: str, metric: str) -> Drawn:
    """A score against the pivot size, between the lines of `direct` and the upper bound."""
    name, all_series = METRIC_NAMES[metric], answer.series(groups)
    one_direct_size = len({points[0].direct_size for points in all_series}) == 1
    with _figure(2.5 + 0.08 * len(all_series)) as figure:
        axes = figure.subplots()
        for number, points in enumerate(all_series):
            scores, first = [estimate(groups[point], test, metric) for point in points], points[0]
            axes.errorbar(
                [point.pivot_size for point in points],
                [score.value for score in scores],
                [score.margin for score in scores],
                color=_COLOURS[number % len(_COLOURS)],
                marker=_MARKERS[number % len(_MARKERS)],
                capsize=2,
                elinewidth=0.7,
                label=first.method + ("" if one_direct_size else f", {first.direct_size:,} direct"),
            )
        for point in (point for point in groups if not point.pivot_size):
            level, style = (
                estimate(groups[point], test, metric),
                ":" if point.method == "direct" else "--",
            )
            label = f"{point.method}, {point.direct_size:,} pairs"
            axes.axhline(level.value, color="0.3", linestyle=style, label=label)
        axes.set(xscale="log", xlabel="Pivot pairs", ylabel=name, title=test)
        axes.set_xticks(sorted({point.pivot_size for points in all_series for point in points}))
        axes.xaxis.set(major_formatter=EngFormatter(sep=""), minor_locator=NullLocator())
        figure.legend(loc="outside lower center", ncols=2)
        better = "Lower" if metric == "ter" else "Higher"
        return _drawn(figure, f"{metric}.{test}", f"{name} on {test}. {better} is better.")


def course(result: Result, curves: Mapping[Training, Curves]) -> Drawn:
    """Accuracy, perplexity and learning rate through a system's stages, one after the other."""
    with _figure(4.2) as figure:
        panels: Sequence = figure.subplots(3, sharex=True)
        start = 0
        for number, training in enumerate(result.trainings):
            own, colour = curves[training], _COLOURS[number % len(_COLOURS)]
            for axes, key in zip(panels, ("accuracy", "ppl", "lr"), strict=True):
                for entries, style in ((own.train, {"alpha": 0.5}), (own.valid, {"marker": "o"})):
                    values = {start + at: e[key] for at, e in entries.items() if key in e}
                    axes.plot(list(values), list(values.values()), color=colour, ms=2, **style)
            panels[0].plot([], [], color=colour, label=training.label)
            start += own.updates
        panels[0].set(ylabel="Accuracy (%)", title=result.point.method)
        panels[1].set(
            ylabel="Perplexity",
            yscale="log" if any(curves[t].valid for t in result.trainings) else "linear",
        )
        panels[1].yaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        panels[1].yaxis.set_major_locator(LogLocator(numticks=5))
        panels[2].set(ylabel="Learning rate", xlabel="Updates")
        panels[2].xaxis.set_major_formatter(EngFormatter(sep=""))
        figure.align_ylabels()
        figure.legend(loc="outside lower center", ncols=2)
        caption = f"{result.point}, seed {result.seed}."
        return _drawn(figure, f"training.{result.point.method}", caption)


@contextmanager
def _figure(height: float) -> Iterator[Figure]:
    with matplotlib.rc_context(_STYLE):
        yield Figure(figsize=(_WIDTH, height), layout="constrained")


def _drawn(figure: Figure, name: str, caption: str) -> Drawn:
    svg, pdf = io.BytesIO(), io.BytesIO()
    figure.draw_without_rendering()
    figure.set_layout_engine(None)  # the layout is most of the time, and now it is done
    figure.savefig(svg, format="svg", metadata={"Date": None})
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Drawn(name, caption, svg.getvalue(), pdf.getvalue())
