"""Planning with models from elsewhere: the config's `pretrained` section."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment.config import Config, PretrainedSettings
from fairseq_pivot.experiment.layout import BUNDLE
from fairseq_pivot.experiment.planning.choices import MODELS, ModelDefaults, public_defaults
from fairseq_pivot.experiment.planning.texts import Text
from fairseq_pivot.experiment.planning.vocabularies import by_language
from fairseq_pivot.experiment.steps.bundles import BundleStep
from fairseq_pivot.experiment.steps.pretrained import ChooseModel, ImportModel
from fairseq_pivot.experiment.steps.step import File
from fairseq_pivot.experiment.steps.subwords import Vocabulary, dictionary_name
from fairseq_pivot.inference import bundle
from fairseq_pivot.pretrained import hub

Pair = tuple[str, str]


@dataclass(frozen=True)
class Parent:
    """A pretrained model that is ready to be fine-tuned."""

    step: ImportModel
    model: ModelDefaults

    @property
    def checkpoint(self) -> File | None:
        """The fairseq checkpoint in the bundle. A public model has none."""
        return None if self.model.public else self.step / f"{BUNDLE}/{bundle.CHECKPOINT}"


@dataclass(frozen=True)
class Pretrained:
    """A model that the config names, found on the disk."""

    settings: PretrainedSettings
    located: hub.Located

    @property
    def name(self) -> str:
        """Its name on the hub, or that of its folder."""
        return Path(self.located.name).name if self.settings.is_local else self.located.name

    @property
    def defaults(self) -> ModelDefaults:
        """How it trains."""
        if self.located.is_public:
            return public_defaults(self.located)
        manifest = self.located.manifest
        architecture = manifest.provenance.get("architecture") if manifest else None
        known = (model for model in MODELS.values() if model.architecture == architecture)
        return next(known, MODELS["low_resource"])

    def knows(self, source: str, target: str) -> bool:
        """Whether it translates this pair as it comes."""
        with suppress(PivotError):
            hub.check_languages(self.located, source, target)
            return True
        return False

    def as_it_comes(self, source: str, target: str) -> ImportModel:
        return self._imported("pretrained", (source, target), None, {}, [])

    def as_parent(
        self, pair: Pair, texts: Sequence[Text], through: BundleStep | None = None
    ) -> Parent:
        """The model with the languages and letters of `texts` added where it lacks them.

        `through` is its bundle for a pivot pair to start from; the source then starts as the pivot.
        """
        related = self.settings.related
        if through:
            related = {pair[0]: through.source} | related
        return Parent(self._imported("parent", pair, through, related, texts), self.defaults)

    def _imported(
        self,
        label: str,
        pair: Pair,
        through: BundleStep | None,
        related: Mapping[str, str],
        texts: Sequence[Text],
    ) -> ImportModel:
        located = self.located
        return ImportModel(
            label=f"model.{label}.{'-'.join(pair)}",
            source=pair[0],
            target=pair[1],
            cost=self.defaults.cost,
            public=located.is_public,
            model=through.bundle if through else File(located.folder, located.identity),
            model_name=self.name,
            revision=located.identity,
            licence=located.licence,
            ancestors=located.manifest.provenance.get("pretrained", ()) if located.manifest else (),
            related=dict(related),
            texts=by_language(text.train for text in texts),
        )


def locate_models(config: Config, revisions: Mapping[str, str]) -> dict[Pair, Pretrained]:
    """Find or download each model, and check its languages. `revisions` pins those of the hub.

    A model also serves its pair the other way round, if it knows that and no other is named.
    """
    models = {}
    for pair, settings in config.pretrained_by_pair().items():
        try:
            located = hub.locate(settings.model, revisions.get(settings.key, settings.revision))
            hub.check_languages(located, *pair, settings.related)
        except PivotError as error:
            raise PivotError(f"pretrained.{'-'.join(pair)}: {error}") from error
        models[pair] = Pretrained(settings, located)
    reverse = {(b, a): model for (a, b), model in models.items() if model.knows(b, a)}
    return reverse | models


def vocabularies_of(parent: BundleStep) -> tuple[Vocabulary, Vocabulary]:
    """The subword model and dictionary of each side of a bundle."""
    source, target = (
        Vocabulary(
            subwords=parent / f"{BUNDLE}/{folder}",
            dictionaries=(parent / f"{BUNDLE}/{dictionary_name(language)}",),
        )
        for language, folder in (
            (parent.source, bundle.SOURCE_SUBWORDS),
            (parent.target, bundle.TARGET_SUBWORDS),
        )
    )
    return source, target


def better_of(original: BundleStep, adapted: BundleStep, text: Text) -> ChooseModel:
    """Plan the choice between a model and its adaptation, on the validation set of `text`."""
    source, target = original.source, original.target
    return ChooseModel(
        label=f"model.best.{source}-{target}",
        work=2 * original.cost * text.tokens * text.valid_size / text.size,
        source=source,
        target=target,
        cost=original.cost,
        public=original.public,
        candidates={"as it comes": original.bundle, "adapted": adapted.bundle},
        valid=(text.valid[source], text.valid[target]),
    )
