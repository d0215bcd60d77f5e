"""Steps from raw text to a data folder for fairseq: learn subwords, segment and binarize."""

from collections import Counter
from pathlib import Path

from fairseq_pivot.experiment.steps.step import PLUGIN, File, Frozen, Resources, Step, paths
from fairseq_pivot.text import dictionary, segmenting, stand_ins
from fairseq_pivot.text.learning import learn_subwords, sample_lines
from fairseq_pivot.text.settings import SubwordSettings
from fairseq_pivot.text.subwords import load_subwords

SUBWORDS = "subwords"
_STAND_IN_SAMPLE_BYTES = 10_000_000

Side = tuple[File, ...]  # one language of a text, in files that are read one after the other


def dictionary_name(language: str) -> str:
    return f"dict.{language}.txt"


class LearnSubwords(Step):
    """Learn one subword model for all languages, and count each language's pieces.

    A language's dictionary also gets the stand-ins that its text can teach.
    """

    version = 3

    train: dict[str, Side]  # by language
    valid: dict[str, Side]
    subwords: SubwordSettings
    model: File | None = None  # the user's own, in place of learning one
    seed: int

    def run(self) -> None:
        texts = [file.path for language in sorted(self.train) for file in self.train[language]]
        settings = self.subwords.model_copy(update={"model": self.model and self.model.path})
        model = learn_subwords(texts, Path(SUBWORDS), settings, self.seed)
        learnable = stand_ins.learnable(
            {
                language: sample_lines(paths(files), self.seed, _STAND_IN_SAMPLE_BYTES)
                for language, files in self.train.items()
            }
        )
        for language, files in self.train.items():
            known = segmenting.count_pieces(model, paths(files))
            known += stand_ins.dictionary_entries(model, learnable[language])
            dictionary.write_dictionary(known, Path(dictionary_name(language)))
            wanted = segmenting.count_pieces(model, paths(self.valid.get(language, ())))
            dictionary.check_unknown_share(wanted, known, f"the {language} validation text")


class Vocabulary(Frozen):
    """One side of a model: its subword model, and the dictionaries that are joined into its own."""

    subwords: File
    dictionaries: tuple[File, ...]


class Part(Frozen):
    """One of the texts that a stage trains or validates on."""

    sides: tuple[Side, Side]
    repeats: int = 1
    tag: str | None = None  # stands before each source sentence


class Segment(Step):
    """Write `train.LANG`, `valid.LANG` and `dict.LANG.txt`, for fairseq-preprocess.

    The text gets the stand-ins that both vocabularies hold. A public model's holds none.
    """

    version = 3

    languages: tuple[str, str]
    vocabularies: tuple[Vocabulary, Vocabulary]
    train: list[Part]
    valid: Part

    def run(self) -> None:
        models = [load_subwords(vocabulary.subwords.path) for vocabulary in self.vocabularies]
        dictionaries = [
            sum(map(dictionary.read_dictionary, paths(vocabulary.dictionaries)), Counter[str]())
            for vocabulary in self.vocabularies
        ]
        for split, parts in {"train": self.train, "valid": [self.valid]}.items():
            files = [Path(f"{split}.{language}") for language in self.languages]
            with files[0].open("wb") as source, files[1].open("wb") as target:
                for part in parts:
                    sides = [paths(side) * part.repeats for side in part.sides]
                    tag = f"{part.tag} " if part.tag else ""
                    for pieces, others in segmenting.segmented_pairs(sides, models, dictionaries):
                        source.write(f"{tag}{pieces}\n".encode())
                        target.write(f"{others}\n".encode())
        for language, known in zip(self.languages, dictionaries, strict=True):
            # Tags, and pieces of plain text, which has no say in the subwords.
            known.update(segmenting.pieces_in(Path(f"train.{language}")) - known.keys())
            dictionary.write_dictionary(known, Path(dictionary_name(language)))


class Binarize(Step):
    """Run fairseq-preprocess on the folder of a `Segment` step, into `data`."""

    version = 1

    languages: tuple[str, str]
    text: File

    def command(self, resources: Resources) -> list[str]:
        (source, target), text = self.languages, self.text.path
        options = {
            "user-dir": PLUGIN,
            "task": "pivot_transfer",  # which only makes it quicker
            "source-lang": source,
            "target-lang": target,
            "trainpref": text / "train",
            "validpref": text / "valid",
            "srcdict": text / dictionary_name(source),
            "tgtdict": text / dictionary_name(target),
            "destdir": "data",
        }
        flags = (word for name, value in options.items() for word in (f"--{name}", str(value)))
        return ["fairseq_cli.preprocess", *flags]
