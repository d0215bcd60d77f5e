"""Every method, from raw text to a bundle that translates."""

import pytest
from runs import results, run

from fairseq_pivot import Translator
from fairseq_pivot.experiment.planning.recipes import METHODS

pytestmark = pytest.mark.slow

LEARNS = ["training.max_updates=300", "training.dropout=0.05", "subwords.size=1000"]


def test_with_no_direct_pairs_the_methods_that_bridge_the_pivot_translate(config, tmp_path):
    good = ["cascade", "stepwise_crosslingual", "teacher_student", "back_translation", "combined"]
    methods = f"methods=[merge, merge_adapter, {', '.join(good)}]"
    run(
        config,
        tmp_path,
        methods,
        "data.source_target=null",
        *LEARNS,
        "training.stages.denoising.max_updates=600",
    )
    found = results(tmp_path)
    assert min(found[method]["bleu"] for method in good) > 30
    assert found["merge_adapter"]["chrf"] > found["merge"]["chrf"] + 5
    assert found["merge"]["bleu"] == found["merge"]["zero_shot_bleu"] < 10


def test_the_others_run_on_every_kind_of_text(config, toy_text, tmp_path):
    methods = [
        "upper_bound",
        "merge_adapter",
        "multilingual",
        "multilingual_many_to_one",
        "combined",
    ]
    assert set(methods) < set(METHODS)
    texts = [
        f"data.upper_bound={toy_text}/train.fr-de",
        f"data.target_text={toy_text}/train.fr-de.de",
    ]
    longer = "training.stages.multilingual={max_updates: 600, dropout: 0.05}"
    run(config, tmp_path, f"methods=[{', '.join(methods)}]", *texts, longer)
    found = results(tmp_path)
    assert list(found) == methods
    assert found["multilingual"]["bleu"] > 20  # so with no tag it writes the target language
    assert (
        "adapter from 2499 sentences"
        in next(tmp_path.glob("steps/train.finetune.*/log.txt")).read_text()
    )


def test_an_lstm_runs_with_no_source_target_text_at_all(config, tmp_path):
    nothing = [f"data.{key}=null" for key in ("source_target", "valid", "test")]
    small = "training.flags=--encoder-embed-dim 32 --reverse-source"
    methods = "methods=[merge_adapter, multilingual_many_to_one, combined]"
    run(config, tmp_path, "model=lstm", methods, small, "pivot_sizes=300", *nothing)
    assert len(results(tmp_path)) == 3
    for row in results(tmp_path).values():
        translator = Translator(tmp_path / row["models"][0])
        assert (translator.source_lang, translator.target_lang, row["bleu"]) == ("fr", "de", None)
        assert len(translator.translate(["La fille cherche un livre.", ""])) == 2
