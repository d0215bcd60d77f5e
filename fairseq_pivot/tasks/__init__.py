"""Importing this package registers the task, the architectures and the scheduler with fairseq."""

import warnings

from fairseq_pivot.installation import check_fairseq

check_fairseq()

# ruff: noqa: E402
from fairseq_pivot.models import architectures, pretrained
from fairseq_pivot.tasks import pivot_transfer
from fairseq_pivot.training import muon, schedule
from fairseq_pivot.transfer.checkpoint import allow_fairseq_checkpoints

__all__ = ["architectures", "muon", "pivot_transfer", "pretrained", "schedule"]

allow_fairseq_checkpoints()
# Each fairseq command would print 30 lines on how fairseq calls Hydra, which no user can change.
warnings.filterwarnings("ignore", r"(?s).*\b(hydra|version_base)\b", UserWarning)
warnings.filterwarnings("ignore", "'pin_memory' argument is set as true", UserWarning)
