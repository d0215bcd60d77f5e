"""Draw a sweep's BLEU beside the thesis's, for docs/thesis.md.

python benchmarks/sweep_figure.py runs/sweep docs/sweep.svg
"""

import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from fairseq_pivot.experiment.results.reader import read_results
from fairseq_pivot.experiment.results.report.standings import Standings
from fairseq_pivot.experiment.results.selection import series

RATIOS = ("0", "0.5", "1", "2", "4", "8")
THESIS = {
    "Europarl": (19.48, 20.97, 21.76, 22.09, 22.48, 22.29),
    "WMT19": (12.82, 15.09, 15.99, 16.38, 17.31, 16.95),
}
COLOURS = {"stepwise": "#0072B2", "cascade": "#D55E00"}
STYLES = ("o-", "s--")  # in the domain, and out of it


def main(run: Path, out: Path) -> None:
    all_standings = Standings.all_of(read_results(run))
    figure = Figure(figsize=(8, 3.8), layout="constrained")
    theirs, ours = figure.subplots(1, 2, sharey=True)
    for (test, bleu), style in zip(THESIS.items(), STYLES, strict=True):
        theirs.plot(RATIOS, bleu, style, color=COLOURS["stepwise"], label=f"stepwise, {test}")
    direct = next(iter(all_standings[0].groups))
    for standings, style in zip(all_standings, STYLES, strict=True):
        for setups in series(standings.groups):
            method = setups[0].method
            scores = [standings.score(setup) for setup in (direct, *setups)]
            first = int(method == "cascade")  # with no pivot text there is none
            values, margins = zip(*((s.value, s.margin) for s in scores[first:]), strict=True)
            label, colour = f"{method}, {standings.title}", COLOURS[method]
            ours.errorbar(RATIOS[first:], values, margins, fmt=style, color=colour, label=label)
    theirs.set(title="The thesis: 100,000 direct pairs", ylabel="BLEU", ylim=(0, 25))
    ours.set(title=f"Here: {direct.direct_size:,} direct pairs")
    for axes in (theirs, ours):
        axes.set(xlabel="Pivot pairs for each direct pair")
        axes.legend(frameon=False, loc="lower left" if axes is theirs else "upper left")
    figure.savefig(out, metadata={"Date": None})


if __name__ == "__main__":
    matplotlib.rcParams.update({"font.size": 9, "lines.markersize": 4, "svg.fonttype": "none"})
    main(*map(Path, sys.argv[1:]))
