"""Time fine-tuning beside `Seq2SeqTrainer`, and making synthetic data beside `generate`.

    pip install accelerate    # for Seq2SeqTrainer
    python benchmarks/pretrained.py corpus.en corpus.de [--model google-t5/t5-small]

Both trainers get the same batches, with no dropout and frozen embeddings. `generate` gets
sentences sorted by length, in batches, and the beam that `run` uses for a public teacher.
"""

import argparse
import json
import logging
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import torch
import transformers
from fairseq.tasks.translation import TranslationConfig, TranslationTask
from sacrebleu import corpus_bleu
from timing import run

from fairseq_pivot import Translator
from fairseq_pivot.corpus.lines import read_lines
from fairseq_pivot.experiment.planning.synthetic import PUBLIC_BEAM_SIZE
from fairseq_pivot.experiment.steps.step import PLUGIN
from fairseq_pivot.inference import bundle
from fairseq_pivot.inference.export_pretrained import export_pretrained
from fairseq_pivot.pretrained.defaults import ARCH, BATCH_TOKENS, FLAGS
from fairseq_pivot.text.segmenting import write_lines
from fairseq_pivot.text.subwords import load_subwords

MOST_PAIRS = 5000
WARM_UP = 3  # updates that are not timed
GENERATE_BATCH = 32


def binarize(parent, texts, scratch):
    folders = bundle.SOURCE_SUBWORDS, bundle.TARGET_SUBWORDS
    for (language, lines), folder in zip(texts.items(), folders, strict=True):
        write_lines(load_subwords(parent / folder).encode(lines), scratch / f"train.{language}")
    source, target = texts
    flags = f"-s {source} -t {target} --trainpref train --destdir data".split()
    run(sys.executable, "-m", "fairseq_cli.preprocess", *flags, cwd=scratch)
    return scratch / "data"


def our_training(parent, data, updates):
    """Target tokens, and the seconds that they took."""
    flags = f"""--task pivot_transfer --arch {ARCH} --dropout 0 --pretrained-embeddings frozen
    --criterion label_smoothed_cross_entropy --optimizer adam --lr 0.00005 --max-update {updates}
    --max-tokens {BATCH_TOKENS} --required-batch-size-multiple 1 --disable-validation --no-save
    --log-format json --log-interval 1 --cpu""".split()
    flags += [*FLAGS, "--user-dir", PLUGIN, "--pretrained", parent, "--save-dir", data / "saved"]
    done = run(sys.executable, "-m", "fairseq_cli.train", data, *flags)
    mark = "| train_inner | "
    log = zip(done.arrivals, done.lines, strict=True)
    steps = [(when, json.loads(line.partition(mark)[2])) for when, line in log if mark in line]
    tokens = sum(float(entry["wpb"]) for _, entry in steps[WARM_UP:])
    return tokens, steps[-1][0] - steps[WARM_UP - 1][0]


def same_batches(parent, data, updates):
    """The batches that `fairseq-train` draws, as transformers takes them."""
    manifest = bundle.Manifest.read(parent)
    tokenizer = transformers.AutoTokenizer.from_pretrained(parent / bundle.TRANSFORMERS)
    config = TranslationConfig(data=str(data))
    config.dataset_impl, config.required_seq_len_multiple = None, 1
    task = TranslationTask.setup_task(config)
    task.load_dataset("train")
    batches = task.get_batch_iterator(task.dataset("train"), max_tokens=BATCH_TOKENS, seed=1)

    def ids(rows, dictionary, prefix, padding):
        pieces = ([dictionary[i] for i in row if i != dictionary.pad()] for row in rows.tolist())
        first = manifest.pretrained[prefix]
        own = [torch.tensor(tokenizer.convert_tokens_to_ids(first + line)) for line in pieces]
        return torch.nn.utils.rnn.pad_sequence(own, True, padding)

    for batch in islice(batches.next_epoch_itr(), updates):
        padding = tokenizer.pad_token_id
        source = ids(batch["net_input"]["src_tokens"], task.src_dict, "source_prefix", padding)
        labels = ids(batch["target"], task.tgt_dict, "target_prefix", -100)
        yield {"input_ids": source, "attention_mask": source != padding, "labels": labels}


def their_training(parent, batches, bf16, scratch):
    """Target tokens, and the seconds that they took."""
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(parent / bundle.TRANSFORMERS)
    for table in (model.get_input_embeddings(), model.get_output_embeddings()):
        table.requires_grad_(False)
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
        elif isinstance(getattr(module, "dropout", None), float):
            module.dropout = 0.0
    ends = []

    class Clock(transformers.TrainerCallback):
        def on_step_end(self, *args, **kwargs):
            ends.append(time.perf_counter())

    class InOrder(torch.utils.data.IterableDataset):
        def __iter__(self):
            return iter(batches)

    settings = transformers.Seq2SeqTrainingArguments(
        scratch / "trainer",
        max_steps=len(batches),
        per_device_train_batch_size=1,
        use_cpu=True,
        bf16=bf16,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    trainer = transformers.Seq2SeqTrainer(
        model, settings, lambda one: one[0], InOrder(), callbacks=[Clock()]
    )
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train()
    forced = len(bundle.Manifest.read(parent).pretrained["target_prefix"])
    tokens = sum(int((batch["labels"][:, forced:] != -100).sum()) for batch in batches[WARM_UP:])
    return tokens, ends[-1] - ends[WARM_UP - 1]


def their_translations(parent, lines):
    """The translations, and the seconds that they took with the model loaded."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(parent / bundle.TRANSFORMERS)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(parent / bundle.TRANSFORMERS)
    prefix = bundle.Manifest.read(parent).pretrained["source_prefix"]
    first, started, translations = tokenizer.convert_tokens_to_ids(prefix), time.perf_counter(), {}
    by_length = sorted(lines, key=len)
    for start in range(0, len(lines), GENERATE_BATCH):
        batch = by_length[start : start + GENERATE_BATCH]
        plain = tokenizer(batch, add_special_tokens=False).input_ids
        rows = [[*first, *row, tokenizer.eos_token_id] for row in plain]
        inputs = tokenizer.pad({"input_ids": rows}, return_tensors="pt")
        output = model.generate(**inputs, num_beams=PUBLIC_BEAM_SIZE, max_length=256)
        translations |= zip(batch, tokenizer.batch_decode(output, True), strict=True)
    return [translations[line] for line in lines], time.perf_counter() - started


def our_translations(parent, lines):
    translator = Translator(parent, beam_size=PUBLIC_BEAM_SIZE)
    translator.translate(lines[:1])
    started = time.perf_counter()
    return translator.translate(lines), time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sides", nargs=2, type=Path, help="line-aligned files, named by language")
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--updates", type=int, default=10)
    parser.add_argument("--lines", type=int, default=200, help="to translate")
    args = parser.parse_args()
    texts = {
        side.suffix[1:]: list(islice(read_lines(side, "utf-8"), MOST_PAIRS)) for side in args.sides
    }
    logging.disable(logging.INFO)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as folder:
        scratch, parent = Path(folder), Path(folder, "parent")
        files = {side.suffix[1:]: [side] for side in args.sides}
        export_pretrained(args.model, *texts, parent, texts=files)
        data = binarize(parent, texts, scratch)
        batches = list(same_batches(parent, data, args.updates))
        timings = {
            "Ours": our_training(parent, data, args.updates),
            "Seq2SeqTrainer": their_training(parent, batches, False, scratch),
            "Seq2SeqTrainer, bf16": their_training(parent, batches, True, scratch),
        }
        for name, (tokens, seconds) in timings.items():
            print(f"{name}: {tokens:,.0f} target tokens, {tokens / seconds:,.0f} a second")
        source, reference = (lines[: args.lines] for lines in texts.values())
        for name, translate in (("Ours", our_translations), ("generate", their_translations)):
            translations, seconds = translate(parent, source)
            bleu = corpus_bleu(translations, [reference]).score
            print(f"{name}: {len(source) / seconds:,.1f} lines a second, {bleu:.1f} BLEU")


if __name__ == "__main__":
    main()
