"""Steps that clean, split and sample the user's text."""

from collections.abc import Callable, Iterable
from pathlib import Path, PurePath
from typing import Any

from fairseq_pivot.corpus.settings import PATH_KEYS, DataSettings, Languages
from fairseq_pivot.corpus.splits import write_sample, write_splits
from fairseq_pivot.experiment.layout import TEXT
from fairseq_pivot.experiment.steps.step import File, Step, paths
from fairseq_pivot.files import digest_of, write_json

DIGESTS = "digests.json"


class Split(Step):
    """Clean the corpora, hold out validation and test sets, and keep those out of training."""

    version = 2

    languages: Languages
    data: DataSettings
    files: list[File]  # all that `data` names
    earlier_tests: tuple[File, ...] = ()  # what the run folder has tested on with other settings

    def run(self) -> None:
        folder = Path.cwd() / TEXT
        write_splits(self.languages, self.data, folder, paths(self.earlier_tests))
        written = filter(Path.is_file, folder.rglob("*"))
        digests = {file.relative_to(folder).as_posix(): digest_of(file) for file in written}
        write_json(Path(DIGESTS), digests)

    def guarding(self, earlier_tests: Iterable[File]) -> Split:
        """The same split, with these files kept out of training too."""
        settings: dict[str, Any] = {name: getattr(self, name) for name in Split.model_fields}
        return Split.model_validate(settings | {"earlier_tests": tuple(earlier_tests)})

    def settings(self, render: Callable[[File], str]) -> Any:
        """A file counts by its content and its name, which gives its format, but not its folder."""
        settings = super().settings(render)
        settings["data"] = {
            key: _without_folders(value) if key in PATH_KEYS else value
            for key, value in settings["data"].items()
            if key not in ("root", "opus_url")
        }
        return settings | {"names": [file.path.name for file in self.files]}


def _without_folders(entries: Any) -> Any:
    if isinstance(entries, dict):
        return {name: _without_folders(entry) for name, entry in entries.items()}
    if isinstance(entries, list):
        return list(map(_without_folders, entries))
    return PurePath(entries).name


class Sample(Step):
    """Draw `size` pairs of a corpus into `sample.LANG`."""

    version = 2

    corpus: str
    sides: dict[str, File]  # by language
    size: int
    seed: int

    def run(self) -> None:
        outputs = [Path(f"sample.{language}") for language in self.sides]
        write_sample(paths(self.sides.values()), self.size, self.seed, self.corpus, outputs)
