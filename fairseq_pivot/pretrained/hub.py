"""From a model's name to a local folder: a download from the hub, a folder, or a bundle."""

import hashlib
import json
import logging
import re
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import digest_of, shown_path
from fairseq_pivot.inference import bundle
from fairseq_pivot.pretrained import resources
from fairseq_pivot.pretrained.card import CARD
from fairseq_pivot.pretrained.description import FILE_NAMES, Description, check_config
from fairseq_pivot.pretrained.extra import require_transformers
from fairseq_pivot.pretrained.tokenizer_files import CONFIG, parsed
from fairseq_pivot.text.languages import same_language

logger = logging.getLogger(__name__)

# The first layout that a model has is taken. Its last pattern is the file that must be there.
_WEIGHT_LAYOUTS = (
    ("model.safetensors",),
    ("model-*-of-*.safetensors", "model.safetensors.index.json"),
    ("pytorch_model.bin",),
    ("pytorch_model-*-of-*.bin", "pytorch_model.bin.index.json"),
)
_TIMEOUT = 20  # seconds


@dataclass(frozen=True)
class Located:
    """A model on the local disk."""

    name: str  # as the user gave it
    folder: Path
    identity: str  # changes with the content: the hub's commit, or else a digest

    @cached_property
    def manifest(self) -> bundle.Manifest | None:
        """The manifest, if the folder is a bundle."""
        is_bundle = (self.folder / bundle.MANIFEST).is_file()
        return bundle.Manifest.read(self.folder) if is_bundle else None

    @property
    def is_public(self) -> bool:
        """False for a bundle of one of our own architectures."""
        return self.manifest is None or self.manifest.pretrained is not None

    @property
    def model_folder(self) -> Path:
        """The folder of a public model that transformers opens."""
        return self.folder / bundle.TRANSFORMERS if self.manifest else self.folder

    @cached_property
    def description(self) -> Description:
        """The config, vocabulary and origin of a public model."""
        name = self.folder.name if Path(self.name).expanduser().is_dir() else self.name
        return Description.read(self.model_folder, name, self.identity)

    @property
    def licence(self) -> str | None:
        """The licence that a public model's card states, such as `cc-by-nc-4.0`."""
        return self.description.notes.licence if self.is_public else None

    @property
    def weight_bytes(self) -> int:
        """The size of a public model's weights in fp32."""
        files = _weight_files([path.name for path in self.model_folder.iterdir()], self.name)
        stored = sum((self.model_folder / file).stat().st_size for file in files)
        return stored * _widening(self.description.config)


def locate(name: str, revision: str | None = None) -> Located:
    """Find the folder or bundle `name`, or else download that model from the hub.

    Without the network, a model that was downloaded before is taken from the hub's cache.
    """
    path = Path(name).expanduser()
    if name and path.exists():
        if revision:
            raise PivotError(f"{shown_path(path)} is a folder, so it has no revision {revision}.")
        located = Located(name, path.resolve(), _digest(path))
    elif re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name):
        require_transformers()
        folder = _download(name, revision)
        located = Located(name, folder, folder.name)
    else:
        raise PivotError(f"{name!r} is neither a folder nor a name such as google-t5/t5-small.")
    if located.is_public:
        _ = located.description  # reading it checks it
    return located


def check_languages(
    located: Located, source: str, target: str, related: Mapping[str, str] = {}
) -> None:
    """Refuse a pair that the model cannot translate, or start from with `related` languages."""
    if located.is_public:
        located.description.prompt(source, target, related)
    elif (own := located.manifest) and not (
        same_language(own.source_lang, source) and same_language(own.target_lang, target)
    ):
        raise PivotError(
            f"{located.name} translates {own.source_lang}-{own.target_lang}, not {source}-{target}."
        )


def check_room_to_train(located: Located, out: Path, memory: int | None = None) -> None:
    """Refuse to fine-tune a model that outgrows the disk of `out`, or `memory` bytes.

    By default `memory` is the machine's.
    """
    if located.is_public:
        size = located.weight_bytes
        resources.check_memory(located.name, resources.COPIES_TO_TRAIN * size, "train", memory)
        # The best checkpoint, the last one and the one being written, each with Adam's moments.
        resources.check_disk(located.name, 3 * 3 * size, out)


def _digest(folder: Path) -> str:
    """A digest of the files that make up the model. A bundle's scores and card do not count."""
    shown = shown_path(folder)
    if (folder / bundle.MANIFEST).is_file():
        manifest = asdict(bundle.Manifest.read(folder)) | {"scores": None}
        parts = [json.dumps(manifest, sort_keys=True)]
        paths = [path for path in folder.iterdir() if path.name not in (bundle.MANIFEST, CARD)]
    elif (folder / CONFIG).is_file():
        names = [path.name for path in folder.iterdir()]
        parts = []
        paths = [folder / n for n in (*FILE_NAMES, *_weight_files(names, shown)) if n in names]
    else:
        raise PivotError(
            f"{shown} is no model. Name a folder that holds {CONFIG} or {bundle.MANIFEST}; "
            "`fairseq-pivot export` makes a bundle from a checkpoint."
        )
    parts += [f"{path.name} {digest_of(path)}" for path in sorted(paths)]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def _weight_files(names: Collection[str], model: str) -> list[str]:
    for patterns in _WEIGHT_LAYOUTS:
        if patterns[-1] in names:
            return [name for name in names if any(fnmatch(name, p) for p in patterns)]
    raise PivotError(f"{model} has no weights: neither model.safetensors nor pytorch_model.bin.")


def _widening(config: Mapping[str, object]) -> int:
    """How many times larger the weights are in fp32 than in their files."""
    return 2 if str(config.get("dtype") or config.get("torch_dtype")).endswith("16") else 1


def _download(name: str, revision: str | None) -> Path:
    """The hub cache's folder for one commit, with the needed files in it."""
    import huggingface_hub as hub
    from huggingface_hub import errors

    cached = hub.try_to_load_from_cache(name, CONFIG, revision=revision)
    folder = Path(cached).parent if isinstance(cached, str) else None
    try:
        listing = hub.model_info(name, revision=revision, files_metadata=True, timeout=_TIMEOUT)
        sizes = {file.rfilename: file.size or 0 for file in listing.siblings or []}
        if CONFIG not in sizes:
            raise PivotError(f"{name} has no {CONFIG}, so it is no model for transformers.")
        # Asking by the revision's name has the cache note its commit, for use without the network.
        file = Path(hub.hf_hub_download(name, CONFIG, revision=revision))
        config = parsed({CONFIG: file.read_bytes()}, CONFIG)
        check_config(config, name)
        weights = _weight_files(sizes, name)
        size = sum(sizes[file] for file in weights) * _widening(config)
        resources.check_memory(name, resources.COPIES_TO_EXPORT * size, "convert")
        missing = [
            n for n in (*FILE_NAMES, *weights) if n in sizes and not file.with_name(n).exists()
        ]
        resources.check_disk(name, sum(sizes[n] for n in missing), file.parent)
        if missing:
            logger.info("Downloading %s: %.0f MB", name, sum(sizes[n] for n in missing) / 1e6)
        for needed in missing:  # the weights come last, so a folder that has them is whole
            hub.hf_hub_download(name, needed, revision=file.parent.name)
        return file.parent
    except PivotError:
        raise
    except errors.RevisionNotFoundError as error:
        raise PivotError(f"{name} has no revision {revision}.") from error
    except errors.GatedRepoError as error:
        raise PivotError(
            f"{name} is gated. Accept its terms on its page, then run `hf auth login`."
        ) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise PivotError(
            f"There is no folder {name}, and the hub has no public model of that name. "
            "Check its spelling."
        ) from error
    except Exception as error:  # the hub's client raises those of its HTTP library, which changes
        reason = " ".join(str(error).split())[:200] or type(error).__name__
        if folder and any((folder / layout[-1]).exists() for layout in _WEIGHT_LAYOUTS):
            logger.info("Using the cached %s, since the hub gave no answer: %s", name, reason)
            return folder
        raise PivotError(
            f"There is no folder {name}, and that model could not be downloaded ({reason}). "
            "Check the name and the network, or copy the model here and name its folder."
        ) from error
