"""The options of a `Translator` that `translate` and `serve` share."""

from typing import Annotated

from typer import Option

BeamSize = Annotated[int, Option("--beam-size", "--beam", help="1 is greedy search.")]
LengthPenalty = Annotated[
    float | None, Option(help="More gives longer translations. By default the bundle's own.")
]
Threads = Annotated[int | None, Option(help="By default one for each core.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Precision = Annotated[str, Option(help="auto (int8 on a CPU), float32, float16...")]
Keep = Annotated[
    list[str] | None, Option(metavar="REGEX", help="Copy what this matches; repeat for more.")
]
