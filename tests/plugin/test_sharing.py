import sys
import threading

import pytest
import torch

from fairseq_pivot.training.tuned import sharing


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's scheduler statistics")
def test_idle_threads_exist_only_while_the_cores_are_crowded(monkeypatch):
    assert sharing._seconds_without_a_core() >= 0
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    monkeypatch.setattr(sharing, "_SECONDS", 0)
    waited = iter([0, 0, 1e6, 1e6])  # at the start, then on free, crowded and free cores
    monkeypatch.setattr(sharing, "_seconds_without_a_core", lambda: next(waited))
    before, cores = set(threading.enumerate()), sharing.CoreSharing()

    cores.look()
    assert set(threading.enumerate()) <= before
    cores.look()
    idle = set(threading.enumerate()) - before
    assert idle
    cores.look()
    for thread in idle:
        thread.join(60)
    assert not any(thread.is_alive() for thread in idle)
