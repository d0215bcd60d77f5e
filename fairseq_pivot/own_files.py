"""Writing into a folder that may hold the user's files, without ever replacing one of those."""

from pathlib import Path

from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import digest_of, read_json, shown_path, sync, write_json

_RECORD = ".fairseq-pivot-files.json"  # by name, the digests that a file has had from us


def replace_own_files(folder: Path, draft: Path) -> None:
    """Move the files of `draft` into `folder`, in place of those that an earlier call put there.

    A file that someone else wrote or has changed since is never replaced: then nothing moves.
    """
    record = folder / _RECORD
    written: dict[str, list[str]] = read_json(record) if record.is_file() else {}
    drafted = filter(Path.is_file, sorted(draft.rglob("*")))
    new = {file.relative_to(draft).as_posix(): [digest_of(file)] for file in drafted}
    ours = {name: written.get(name, []) + new.get(name, []) for name in written | new}
    present = {name: folder / name for name in ours if (folder / name).exists()}
    replaceable = {name for name, file in present.items() if digest_of(file) in ours[name]}
    for name in sorted(new.keys() & present.keys() - replaceable):
        raise PivotError(
            f"{shown_path(present[name])} is in the way, and is not as fairseq-pivot wrote it. "
            "Move it, or choose another --out."
        )
    write_json(record, ours)  # first, so that after a kill old and new files both count as ours
    for name in replaceable:
        present[name].unlink()
    for name in new:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        sync(draft / name)
        (draft / name).replace(folder / name)
    write_json(record, new)
