from importlib.metadata import version

from typer.testing import CliRunner

from fairseq_pivot.cli import app


def test_version():
    shown = CliRunner().invoke(app, ["--version"])
    assert (shown.exit_code, shown.output) == (0, f"fairseq-pivot {version('fairseq-pivot')}\n")
