"""`python -m fairseq_pivot.experiment.steps.worker MODULE:KIND` runs a step in its folder."""

import logging
import sys
from pathlib import Path
from pkgutil import resolve_name

from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment.layout import ARGUMENTS

if __name__ == "__main__":
    logging.basicConfig(format="%(levelname)s: %(message)s", level=logging.INFO)
    try:
        resolve_name(sys.argv[1]).model_validate_json(Path(ARGUMENTS).read_bytes()).run()
    except PivotError as error:
        sys.exit(f"error: {error}")
