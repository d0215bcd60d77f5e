"""Checks that the installed fairseq, torch and sacreBLEU are ones that we can work with."""

from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pkgutil import resolve_name

from fairseq_pivot.errors import PivotError

FAIRSEQS = ("fairseq", "fairseq-fixed")
# What we use of other packages beyond their public interface, by the group that is checked at once.
PRIVATE_PARTS = {
    "fairseq": ("fairseq.checkpoint_utils:_torch_persistent_save",),
    "muon": ("torch:_foreach_add_", "torch:_foreach_mul_"),
    "bf16": ("torch:cpu._is_avx512_bf16_supported", "torch:ops.mkldnn._is_mkldnn_bf16_supported"),
    "onednn": ("torch:ops.mkldnn._linear_pointwise",),
    "tuned step": ("torch:_softmax", "torch:_softmax_backward_data"),
    "updates": ("torch:_fused_adamw_",),
    "sacrebleu": (
        "sacrebleu.metrics.base:Metric._compute_score_from_stats",
        "sacrebleu.metrics.base:Metric._extract_corpus_statistics",
    ),
}


def installed_versions(*packages: str) -> dict[str, str]:
    """The version of each of `packages` that is installed."""
    found = {}
    for package in packages:
        try:
            found[package] = version(package)
        except PackageNotFoundError:
            continue
    return found


def check_private_parts(group: str) -> None:
    """Refuse a version of a package that lacks one of the `PRIVATE_PARTS` of `group`."""
    for name in PRIVATE_PARTS[group]:
        try:
            resolve_name(name)
        except (AttributeError, ImportError) as error:
            dotted = name.replace(":", ".")
            raise PivotError(
                f"The installed {dotted.partition('.')[0]} lacks {dotted}, which fairseq-pivot "
                "needs. Upgrade fairseq-pivot, or install the version that `pip check` asks for."
            ) from error


def check_fairseq() -> None:
    if len(found := installed_versions(*FAIRSEQS)) > 1:
        raise PivotError(
            f"{' and '.join(map(' '.join, found.items()))} are both installed, and overwrite each "
            f"other's files. Run `pip uninstall {' '.join(FAIRSEQS)}`, and install fairseq-pivot "
            "again."
        )
    if not find_spec("fairseq"):
        raise PivotError("fairseq is not installed. Install fairseq-pivot with its dependencies.")
