"""The sizes of our transformers. This imports no torch, so that a run can be sized up at once."""

from typing import NamedTuple


class Size(NamedTuple):
    layers: int  # of each side
    width: int
    feed_forward: int
    heads: int


SIZES = {
    "pivot_transfer_compact": Size(layers=2, width=160, feed_forward=256, heads=4),
    "pivot_transfer_tiny": Size(layers=3, width=128, feed_forward=512, heads=4),
    "pivot_transfer": Size(layers=3, width=256, feed_forward=2048, heads=8),
    "pivot_transfer_base": Size(layers=6, width=512, feed_forward=2048, heads=8),
}
