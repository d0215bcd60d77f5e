"""Real servers on loopback, with the stored bundles."""

import shutil
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import httpx
import pytest

from fairseq_pivot.inference import bundle
from fairseq_pivot.server import app
from fairseq_pivot.server.directions import Directions
from fairseq_pivot.server.settings import Settings

STORED = Path(__file__).parents[1] / "stored/format-1"


@pytest.fixture(scope="session")
def french():
    """A French-English bundle that translates the generated corpus well."""
    return STORED / "bundle"


@pytest.fixture(scope="session")
def english():
    """An English-German bundle that is too small to translate well."""
    return next(STORED.glob("run/steps/model.pivot_target.*/bundle"))


@pytest.fixture(scope="session")
def sentences():
    """What `french` makes of some sentences."""
    rows = (STORED / "translations.tsv").read_text("utf-8").splitlines()
    return dict(row.split("\t") for row in rows)


@pytest.fixture(scope="session")
def relabelled(french, tmp_path_factory):
    """relabelled(source, target) is `french` under other languages' codes."""

    def copy(source, target):
        folder = shutil.copytree(french, tmp_path_factory.mktemp("relabelled") / "bundle")
        for old, new in ("fr", source), ("en", target):
            shutil.copy(bundle.dictionary_path(french, old), bundle.dictionary_path(folder, new))
        replace(bundle.Manifest.read(folder), source_lang=source, target_lang=target).write(folder)
        return folder

    return copy


@contextmanager
def running(bundles, terms=(), **options):
    """A client of a new server, whose `directions` it carries. Any `host` is only pretended."""
    settings, directions = Settings(**options), Directions(bundles, terms, threads=1)
    with app.listen(Settings(port=0)) as listener:
        server = app.create_server(directions, settings, workers=1)
        thread = threading.Thread(target=server.run, args=([listener],))
        address = app.address_of(listener)
        thread.start()
        try:
            with httpx.Client(
                base_url=address, trust_env=False, verify=False, timeout=60
            ) as client:
                client.directions = directions
                client.get("/health").raise_for_status()
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve():
    """serve(bundles, **settings) starts a server for this test, and returns its client."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(running(*arguments, **options))


@pytest.fixture(scope="session")
def client(french, english):
    with running([french, english]) as client:
        yield client
