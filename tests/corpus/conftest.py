import pytest

from fairseq_pivot.corpus import cleaning
from fairseq_pivot.corpus.reading_settings import ReadingSettings


@pytest.fixture
def clean(tmp_path):
    """clean({name: content}, entry, ...) saves the files, cleans, and gives pairs and reports."""

    def save_and_clean(files, *entries, languages=("fr", "de"), **settings):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        entries = entries or [next(iter(files)) if len(files) == 1 else "c"]
        reading = ReadingSettings(root=tmp_path, **settings)
        reports = cleaning.clean(entries, languages, tmp_path / "out" / "c", reading)
        sides = [(tmp_path / "out" / f"c.{code}").read_bytes().decode() for code in languages]
        return list(zip(*(side.splitlines() for side in sides), strict=True)), reports

    return save_and_clean
