import pytest

pytest.importorskip("transformers")

from public_models import build

from fairseq_pivot.inference.export_pretrained import export_pretrained


@pytest.fixture(scope="session")
def public(once, toy_text):
    """public(kind) is the folder of a tiny model of that family."""
    return lambda kind: once(f"public-{kind}", lambda folder: build(kind, folder, toy_text))


@pytest.fixture(scope="session")
def exported(once, public):
    """exported(kind) is that model's bundle for English to German."""

    def bundle(kind):
        folder = str(public(kind))
        return once(f"exported-{kind}", lambda out: export_pretrained(folder, "en", "de", out))

    return bundle


@pytest.fixture(scope="session")
def sentences(toy_text):
    return (toy_text / "valid.en").read_text("utf-8").splitlines()[:3]


@pytest.fixture(autouse=True)
def loops_stay(monkeypatch):
    """These small models repeat themselves, and are compared with a search that cuts no loop."""
    monkeypatch.setattr("fairseq_pivot.inference.repair.looping", lambda *_: set())
