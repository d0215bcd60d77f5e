"""A public model runs no code, keeps its licence, and is refused clearly where it cannot work."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
import torch
from toy import call

from fairseq_pivot.errors import PivotError
from fairseq_pivot.inference.export_pretrained import export_pretrained
from fairseq_pivot.pretrained.hub import check_room_to_train, locate


class Payload:
    def __init__(self, mark):
        self.mark = mark

    def __reduce__(self):
        return os.mkdir, (str(self.mark),)


def test_weights_that_would_run_code_are_refused(public, tmp_path):
    folder = shutil.copytree(public("marian"), tmp_path / "model")
    torch.save({"weight": Payload(tmp_path / "ran")}, folder / "pytorch_model.bin")
    with pytest.raises(PivotError, match="unsafe to load"):
        export_pretrained(str(folder), "en", "de", tmp_path / "bundle")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_models_own_code_is_never_run(public, tmp_path):
    folder = shutil.copytree(public("t5"), tmp_path / "model")
    (folder / "own.py").write_text(f"import os; os.mkdir({str(tmp_path / 'ran')!r})")
    config = json.loads((folder / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModelForSeq2SeqLM": "own.Model"}
    (folder / "config.json").write_text(json.dumps(config))
    export_pretrained(str(folder), "en", "de", tmp_path / "bundle")
    assert not (tmp_path / "ran").exists()
    assert not list(tmp_path.glob("bundle/**/*.py"))


def test_export_shows_the_licence_and_the_bundle_needs_neither_torch_nor_the_hub(public, tmp_path):
    flags = ["--languages", "en", "de", "--out", tmp_path / "bundle"]
    assert "cc-by-nc-4.0" in call("fairseq-pivot", "export", public("nllb"), *flags)
    script = f"""import sys, fairseq_pivot
assert fairseq_pivot.Translator({str(tmp_path / "bundle")!r}).translate(["A girl."])[0]
print(sorted({{"torch", "transformers", "huggingface_hub"}} & sys.modules.keys()))"""
    assert call(sys.executable, "-c", script).strip() == "[]"


def test_without_the_network_a_name_gets_a_message(tmp_path):
    flags = ["nobody/nothing", "--languages", "en", "de", "--out", tmp_path / "bundle"]
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "cache")}
    told = call("fairseq-pivot", "export", *flags, env=offline, fails=True)
    assert "could not be downloaded" in told and "Traceback" not in told


def test_what_is_no_translation_model_is_named(tmp_path):
    with pytest.raises(PivotError, match="neither a folder nor a name"):
        locate("./no/such/folder")
    with pytest.raises(PivotError, match="is no model"):
        locate(str(tmp_path))
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(PivotError, match="type 'gpt2'"):
        locate(str(tmp_path))


def test_a_model_too_large_for_the_memory_is_refused(public):
    with pytest.raises(PivotError, match="of memory to train"):
        check_room_to_train(locate(str(public("t5"))), Path(), memory=10**5)


def test_the_identity_of_a_folder_follows_its_content_and_not_its_place(public, tmp_path):
    folder = shutil.copytree(public("t5"), tmp_path / "model")
    assert locate(str(folder)).identity == locate(str(public("t5"))).identity
    shutil.copy(public("flan") / "model.safetensors", folder)
    assert locate(str(folder)).identity != locate(str(public("t5"))).identity
