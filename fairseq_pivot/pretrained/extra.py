"""The optional libraries that public models need."""

from importlib.util import find_spec

from fairseq_pivot.errors import PivotError


def require_transformers() -> None:
    """Raise an error with the line that installs the `pretrained` extra, if it is missing."""
    if not (find_spec("transformers") and find_spec("huggingface_hub")):
        raise PivotError(
            "Pretrained models need transformers. Run: pip install 'fairseq-pivot[pretrained]'"
        )
