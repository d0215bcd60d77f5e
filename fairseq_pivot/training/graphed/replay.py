"""Running a function as a CUDA graph, which launches all its kernels with one call."""

from collections.abc import Callable

import torch
from torch import Tensor


class Replayed:
    """A function of one tensor, recorded for each shape that it meets.

    It may read and write other tensors that stay where they are, and running it twice must do no
    harm. All recordings share their memory, so a result holds only until the next call.
    """

    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        self._function = function
        self._stream, self._pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()
        self._recordings: dict[torch.Size, tuple[Tensor, torch.cuda.CUDAGraph, Tensor]] = {}

    def __call__(self, argument: Tensor) -> Tensor:
        if argument.shape not in self._recordings:
            self._recordings[argument.shape] = self._record(argument.clone())
        place, graph, result = self._recordings[argument.shape]
        place.copy_(argument)
        graph.replay()
        return result

    def _record(self, place: Tensor) -> tuple[Tensor, torch.cuda.CUDAGraph, Tensor]:
        graph = torch.cuda.CUDAGraph()
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            # Libraries set themselves up in a first run, which must not use up random numbers.
            with torch.random.fork_rng([torch.cuda.current_device()]):
                self._function(place)
            # `torch.cuda.graph` would empty the allocator's cache each time. Another thread
            # pins the coming batches meanwhile.
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            try:
                result = self._function(place)
            finally:
                graph.capture_end()
        torch.cuda.current_stream().wait_stream(self._stream)
        return place, graph, result
