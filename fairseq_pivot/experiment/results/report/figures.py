"""The report's figures, each as wide as a column of a paper."""

import io
import textwrap
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter, NullLocator, ScalarFormatter

from fairseq_pivot.evaluation import METRIC_NAMES
from fairseq_pivot.experiment.results import selection
from fairseq_pivot.experiment.results.outline import Outline
from fairseq_pivot.experiment.results.report.curves import Curves
from fairseq_pivot.experiment.results.report.standings import Standings

# Okabe and Ito's colours, then some of Tol's: both sets are made for colour-blind readers.
_COLOURS = (
    *("#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#332288", "#999933", "#882255", "#44AA99", "#AA4499", "#117733", "#CC6677"),
)
_BASELINE_COLOURS = {"direct": "#A6A6A6", "cascade": "#D55E00", "upper_bound": "#595959"}  # by role
_MARKERS = "os^DvP"
_LINES = ("-", "--", "-.", ":")
_WIDTH = 3.4  # inches
_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",  # the browser has fonts for more scripts than matplotlib
    "svg.hashsalt": "",
    "text.parse_math": False,
}


@dataclass(frozen=True)
class Drawn:
    name: str  # of its file
    caption: str
    svg: bytes
    pdf: bytes


def method_colours(outline: Outline) -> dict[str, str]:
    """One colour for each planned method, so that it stays the same while a run goes on."""
    free, by_role, colours = cycle(_COLOURS), dict(_BASELINE_COLOURS), {}
    for system in outline.systems:
        if system.method not in colours:
            colours[system.method] = by_role.pop(system.role or "", "") or next(free)
    return colours


def bars(standings: Standings, metric: str) -> Drawn:
    """One bar for each method, pivot and variant, at the size that is best on validation text."""
    leaders = selection.best_of_each(standings.groups, standings.label)
    setups = [setup for setup in standings.groups if setup in leaders]
    labels = [_wrapped(standings.label(setup), 26) for setup in setups]
    scores, colours = (
        [standings.score(s, metric) for s in setups],
        method_colours(standings.outline),
    )
    lines = max(label.count("\n") + 1 for label in labels)
    with _figure(0.75 + (0.08 + 0.12 * lines) * len(setups)) as figure:
        axes = figure.subplots()
        drawn = axes.barh(
            range(len(setups)),
            [score.value for score in scores],
            xerr=[score.margin for score in scores],
            color=[colours[setup.method] for setup in setups],
            height=0.7,
            error_kw={"elinewidth": 0.7, "capsize": 1.5, "capthick": 0.7},
        )
        axes.bar_label(drawn, fmt="%.1f", padding=2, fontsize=7)
        axes.set_yticks(range(len(setups)), labels, fontsize=7)
        axes.tick_params(axis="y", length=0)
        axes.set(xlabel=METRIC_NAMES[metric], ylim=(len(setups) - 0.4, -0.6))
        axes.set_xlim(0, 1.2 * max(score.high for score in scores) or 1)
        figure.suptitle(_wrapped(standings.title, 50))
        caption = _caption(standings, metric)
        if len(setups) < len(standings.groups):
            caption += " Of a system's sizes, the best on validation text is shown."
        return _drawn(figure, f"bars.{metric}.{standings.name}", caption)


def quality(standings: Standings, metric: str) -> Drawn:
    """A score against the pivot size, with a level line for each system without pivot text."""
    all_series, colours = selection.series(standings.groups), method_colours(standings.outline)
    levels = [setup for setup in standings.groups if not setup.pivot_size]
    one_direct_size = len({series[0].direct_size for series in all_series}) == 1
    labels = [
        standings.label(first) + ("" if one_direct_size else f", {first.direct_size:,} direct")
        for first, *_ in all_series
    ]
    labels += [
        standings.label(s) + (f", {s.direct_size:,} pairs" if s.direct_size else "") for s in levels
    ]
    labels = [_wrapped(label, 48) for label in labels]
    columns = 2 if max(map(len, labels)) <= 24 else 1
    with _figure(2.3 + 0.15 * sum(label.count("\n") + 1 for label in labels) / columns) as figure:
        axes, handles, seen = figure.subplots(), list[Any](), Counter[str]()
        for number, series in enumerate(all_series):
            scores, method = [standings.score(setup, metric) for setup in series], series[0].method
            drawn = axes.errorbar(
                [setup.pivot_size for setup in series],
                [score.value for score in scores],
                [score.margin for score in scores],
                color=colours[method],
                marker=_MARKERS[number % len(_MARKERS)],
                linestyle=_LINES[seen[method] % len(_LINES)],
                capsize=2,
                elinewidth=0.7,
            )
            handles.append(drawn)
            seen[method] += 1
        for setup in levels:
            seen[setup.method] += 1
            level, style = standings.score(setup, metric), _LINES[-seen[setup.method] % len(_LINES)]
            handles.append(axes.axhline(level.value, color=colours[setup.method], linestyle=style))
        axes.set(xscale="log", xlabel="Pivot pairs", ylabel=METRIC_NAMES[metric])
        axes.set_title(_wrapped(standings.title, 50))
        axes.set_xticks(sorted({setup.pivot_size for series in all_series for setup in series}))
        axes.xaxis.set(major_formatter=EngFormatter(sep=""), minor_locator=NullLocator())
        figure.legend(handles, labels, loc="outside lower center", ncols=columns)
        return _drawn(figure, f"{metric}.{standings.name}", _caption(standings, metric))


def training(
    name: str, title: str, caption: str, colour: str, stages: Mapping[int, Curves]
) -> Drawn:
    """Accuracy, perplexity and learning rate through a system's numbered stages, in a row."""
    with _figure(3.9) as figure:
        panels: Sequence = figure.subplots(3, sharex=True)
        start, middles = 0, []
        for position, own in enumerate(stages.values()):
            for axes, key in zip(panels, ("accuracy", "ppl", "lr"), strict=True):
                for entries, style in ((own.train, {"alpha": 0.5}), (own.valid, {"marker": "o"})):
                    values = {start + at: e[key] for at, e in entries.items() if key in e}
                    axes.plot(list(values), list(values.values()), color=colour, ms=2, **style)
                if position % 2:
                    axes.axvspan(start, start + own.updates, color="0.93", linewidth=0, zorder=0)
            middles.append(start + own.updates / 2)
            start += own.updates
        for number, middle in zip(stages, middles, strict=True):
            above = panels[0].get_xaxis_transform()
            panels[0].text(middle, 1.03, f"#{number}", transform=above, ha="center", fontsize=6)
        has_perplexity = any("ppl" in e for own in stages.values() for e in own.valid.values())
        panels[0].set(ylabel="Accuracy (%)", xlim=(0, start * 1.02))
        panels[1].set(ylabel="Perplexity", yscale="log" if has_perplexity else "linear")
        panels[1].yaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        panels[1].yaxis.set_major_locator(LogLocator(numticks=5))
        panels[2].set(ylabel="Learning rate", xlabel="Updates")
        panels[2].xaxis.set_major_formatter(EngFormatter(sep=""))
        figure.align_ylabels()
        figure.suptitle(_wrapped(title, 50))
        return _drawn(figure, name, caption)


def _caption(standings: Standings, metric: str) -> str:
    better = "Lower" if metric == "ter" else "Higher"
    return f"{METRIC_NAMES[metric]} on {standings.title}. {better} is better."


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=3, placeholder="…")


@contextmanager
def _figure(height: float) -> Iterator[Figure]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield Figure(figsize=(_WIDTH, height), layout="constrained")


def _drawn(figure: Figure, name: str, caption: str) -> Drawn:
    svg, pdf = io.BytesIO(), io.BytesIO()
    figure.draw_without_rendering()
    figure.set_layout_engine(None)  # the layout is most of the time, and now it is done
    figure.savefig(svg, format="svg", metadata={"Date": None})
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Drawn(name, caption, svg.getvalue(), pdf.getvalue())
