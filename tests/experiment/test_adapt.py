"""`adapt`, through the command, on the bundle of an earlier release."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from toy import call

from fairseq_pivot import PivotError, Translator
from fairseq_pivot.corpus.corrections import write_corrections
from fairseq_pivot.corpus.settings import DataSettings
from fairseq_pivot.demo.grammar import sentences
from fairseq_pivot.evaluation.scores import score
from fairseq_pivot.experiment.adaptation.adapt import adapt
from fairseq_pivot.experiment.adaptation.outcome import Change
from fairseq_pivot.files import digest_of, read_json, read_written_lines
from fairseq_pivot.inference import bundle
from fairseq_pivot.inference.convert.huggingface import write_folder
from fairseq_pivot.inference.export_pretrained import export_pretrained
from fairseq_pivot.text.stand_ins import FOR_OTHERS

STORED = Path(__file__).parents[1] / "stored/format-1/bundle"
OLD = [(text.fr, text.en) for text in sentences(300, seed=7)]
# A new domain, with letters and a placeholder that the model has never seen.
NEW = [(f"{fr[:-1]} ŋɔ %s.", f"{en[:-1]} ɲo %s.") for fr, en in OLD[:220]]
TEACHER = {"name": "org/teacher", "revision": "abc", "licence": "cc-by-nc-4.0"}


def write_tsv(file, pairs):
    file.write_text("".join(f"{source}\t{target}\n" for source, target in pairs), "utf-8")
    return file


def with_a_stand_in(folder):
    """The stored bundle as a run of today leaves one. Its rarest pieces become a stand-in."""
    shutil.copytree(STORED, folder)
    state = torch.load(folder / "model.pt")
    symbols = state["task_state"]["pivot_transfer"]["symbols"]
    for pieces, language, side in zip(
        symbols.values(), ("fr", "en"), ("source", "target"), strict=True
    ):
        pieces[-1] = FOR_OTHERS[0]
        bundle.write_dictionary(folder, language, pieces[4:])
        file = folder / f"ctranslate2/{side}_vocabulary.json"
        file.write_text(json.dumps([*read_json(file)[:-1], FOR_OTHERS[0]]))
    torch.save(state, folder / "model.pt")
    words = {word for fr, _ in OLD for word in re.findall(r"\w+", fr)}
    (folder / bundle.WORDS).write_text("".join(f"{word}\n" for word in sorted(words)), "utf-8")
    manifest = bundle.Manifest.read(folder)
    provenance = manifest.provenance | {"pretrained": [TEACHER]}
    replace(manifest, provenance=provenance, scores={"stale": {"bleu": 1}}).write(folder)
    return folder


def test_a_new_domain_is_learnt_and_the_old_one_kept(tmp_path):
    parent, out = with_a_stand_in(tmp_path / "parent"), tmp_path / "adapted"
    untouched, unseen = digest_of(parent), [fr for fr, _ in NEW[200:]]
    write_tsv(tmp_path / "new.tsv", NEW[:200])
    write_tsv(tmp_path / "old.tsv", OLD[220:])
    write_tsv(
        tmp_path / "habit.tsv", zip(unseen, Translator(parent).translate(unseen), strict=True)
    )
    output = call(
        *("fairseq-pivot", "adapt", "parent", "new.tsv", "--out", "adapted"),
        *("--test", "old.tsv", "--test", "habit.tsv"),
        cwd=tmp_path,
    )
    assert "On heldout it is better" in output
    assert "warning: On habit.tsv it is worse: BLEU went from 100.0 to" in output

    manifest, translator = bundle.Manifest.read(out), Translator(out)
    assert sum(text.endswith(" ɲo %s.") for text in translator.translate(unseen)) >= 17
    sources, references = zip(*OLD[220:], strict=True)
    before, after = (
        score(model.translate(sources), [references], "en", ["bleu"], 1).bleu
        for model in (Translator(parent), translator)
    )
    assert after > before - 3 and after == pytest.approx(manifest.scores["old.tsv"]["bleu"])
    assert re.search(rf"old.tsv +80 +{before:.1f} +{after:.1f} ", output)
    assert list(manifest.scores) == ["heldout", "old.tsv", "habit.tsv"]
    assert score(Translator(out, shortlist=True).translate(sources), [references]).bleu > after - 3

    assert manifest.provenance["pretrained"] == [TEACHER]
    assert 24 < manifest.max_source_pieces < 50
    assert bundle.read_dictionary(out, "en")[:20] == bundle.read_dictionary(parent, "en")[:20]
    assert {"ŋɔ", *read_written_lines(parent / bundle.WORDS)} <= {
        *read_written_lines(out / bundle.WORDS)
    }
    card = (out / "README.md").read_text("utf-8")
    assert "it is worse" in card and "cc-by-nc-4.0" in card
    for file in filter(Path.is_file, out.rglob("*")):
        content = file.read_bytes()
        assert str(tmp_path).encode() not in content and NEW[0][1].encode() not in content
    assert digest_of(parent) == untouched and not list(tmp_path.glob(".*"))

    write_folder(out, tmp_path / "hub")
    banned = read_json(tmp_path / "hub/generation_config.json")["suppress_tokens"]
    assert read_json(tmp_path / "hub/vocab.json")[FOR_OTHERS[0]] in banned


def test_one_correction_from_the_page_is_learnt(tmp_path):
    row = {"fr": 'Une fille <g id="1">cherche</g> un miroir.', "en": "A girl looks for a mirror."}
    (file := tmp_path / "corrections.fr-en.jsonl").write_text(json.dumps({"translation": row}))
    output = call("fairseq-pivot", "adapt", STORED, file, "--out", out := tmp_path / "adapted")
    assert "cannot show whether" in output and not bundle.Manifest.read(out).scores
    lines = ["Une fille cherche un miroir.", "L'oncle mesure la bougie dans une maison."]
    expected = [row["en"], "The uncle measures the candle in a house."]
    assert Translator(out).translate(lines) == expected
    assert not (out / bundle.WORDS).exists()  # the parent has none, and knows far more words


def test_a_public_model_is_adapted_with_its_licence(once, toy_text, tmp_path):
    from public_models import build

    model = once("public-nllb", lambda folder: build("nllb", folder, toy_text))
    export_pretrained(str(model), "fr", "en", parent := tmp_path / "parent")
    file, out = write_tsv(tmp_path / "new.tsv", NEW[:3]), tmp_path / "adapted"
    call("fairseq-pivot", "adapt", parent, file, "--out", out, "--effort", 0.1)
    manifest = bundle.Manifest.read(out)
    assert "ɲ" in manifest.pretrained["added_letters"]
    assert manifest.provenance["pretrained"][0]["licence"] == "cc-by-nc-4.0"
    weights = "transformers/model.safetensors"
    assert digest_of(out / weights) != digest_of(parent / weights)


def test_no_test_sentence_is_learnt_and_a_pair_stays_held_out_as_more_come(tmp_path):
    def split(pairs, hold_out=True):
        test = {"given": str(write_tsv(tmp_path / "given.tsv", OLD[:5]))}
        data = DataSettings(source_target=[write_tsv(tmp_path / "new.tsv", pairs)], test=test)
        text = write_corrections(("fr", "en"), data, hold_out, tmp_path / "text")
        held = read_written_lines(text.folder / "test/heldout.fr") if text.held_out else []
        return set(read_written_lines(text.folder / "new.fr")), set(held)

    learnt, held = split([*OLD[:200], *((f"{fr} Oui.", f"{en} Yes.") for fr, en in OLD[:200])])
    assert 20 < len(held) < 60
    assert not any(line in other for line in (*held, OLD[0][0]) for other in learnt)
    assert split(OLD[:100])[1] < split(OLD[::-1])[1]
    assert split(OLD[:40]) == ({fr for fr, _ in OLD[5:40]}, set())
    assert len(split(OLD, hold_out=False)[0]) > 290


@pytest.mark.parametrize(
    ("bleu", "chrf", "verdict"),
    [
        (25, 55, "it is better: BLEU went from 20.0 to 25.0 and chrF went from 50.0 to 55.0."),
        (25, 49.5, "it is worse: chrF went from 50.0 to 49.5, which on 30 pairs may be chance."),
        (19.99, 50, "it scores as before."),
    ],
)
def test_any_fall_is_told(bleu, chrf, verdict):
    before, after = {"bleu": 20, "chrf": 50}, {"bleu": bleu, "chrf": chrf}
    change = Change("news", 30, before, after, {"bleu": 2, "chrf": 2})
    assert change.verdict == f"On news {verdict}"
    assert change.is_worse == ("worse" in verdict)


def test_a_mistake_is_refused_and_leaves_nothing(tmp_path):
    good, mine = str(write_tsv(tmp_path / "good.tsv", OLD[:3])), tmp_path / "mine"
    mine.write_text("mine")
    other = write_tsv(tmp_path / "other.tsv", [("es", "de"), ("Un libro.", "Ein Buch.")])
    for parent, corpus, test, out, message in [
        (tmp_path / "none", good, [], "new", "no bundle"),
        (STORED, good, [], "mine", "already exists"),
        (STORED, good, [], STORED / "new", "outside it"),
        (STORED, tmp_path / "none", [], "new", "no corpus"),
        (STORED, other, [], "new", "fr"),
        (STORED, good, [good], "new", "none is left"),
    ]:
        with pytest.raises(PivotError, match=message):
            adapt(parent, DataSettings(source_target=[corpus], test=test), tmp_path / out, True, 1)
    assert {path.name for path in tmp_path.iterdir()} == {"good.tsv", "other.tsv", "mine"}
