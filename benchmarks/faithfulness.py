"""Measure what a translator keeps: numbers, placeholders, tags, names and terms.

    python benchmarks/faithfulness.py text DEBIAN_FOLDER OUT
    fairseq-pivot run OUT/en-de.yaml --out runs/en-de
    python benchmarks/faithfulness.py measure OUT/test OUT/train BUNDLE...

docs/faithfulness.md says where the text comes from, and has the results.
"""

import argparse
import json
import random
import re
from collections import Counter
from pathlib import Path

from extra_text import write
from sacrebleu import corpus_bleu, corpus_chrf

from fairseq_pivot import Translator
from fairseq_pivot.corpus.reader import read_pairs
from fairseq_pivot.corpus.reading_settings import ReadingSettings
from fairseq_pivot.evaluation.fidelity import fidelity
from fairseq_pivot.files import read_written_lines

LANGUAGES = ("en", "fr", "de", "uk")
EFFORTS = {"en-de": 1, "de-uk": 0.4}


def text(debian, out):
    """Write the messages of Debian's catalogs, and a config for each direction."""
    messages = {}
    for language in LANGUAGES[1:]:
        for catalog in sorted(debian.glob(f"**/{language}/LC_MESSAGES/*.mo")):
            for english, other in read_pairs(str(catalog), ("en", language), ReadingSettings()):
                if other.strip() and other != english and len(english) < 200:
                    messages.setdefault(english, {"en": english}).setdefault(language, other)
    rows = [row for row in messages.values() if len(row) == len(LANGUAGES)]
    random.Random(1).shuffle(rows)
    out.mkdir(parents=True)
    sets = {"test": rows[:2000], "tune": rows[2000:4000], "valid": rows[4000:4300]}
    for name, own in (sets | {"train": rows[4300:]}).items():
        write(out, name, own, LANGUAGES)
    for direction, effort in EFFORTS.items():
        source, target = direction.split("-")
        pivot = next(language for language in LANGUAGES if language not in (source, target))
        data = dict.fromkeys(("source_pivot", "pivot_target", "source_target"), "train")
        config = {
            "languages": {"source": source, "pivot": pivot, "target": target},
            "data": data | {"valid": "valid", "test": "test"},
            "methods": ["direct"],
            "training": {"batch_tokens": 1024, "effort": effort},
        }
        (out / f"{direction}.yaml").write_text(json.dumps(config, indent=2))


def words(line):
    return re.findall(r"\b[^\W\d_]+\b", line)


def share(verdicts):
    verdicts = list(verdicts)
    return f"{100 * sum(verdicts) / max(len(verdicts), 1):.1f}% of {len(verdicts)}"


def quality(hypotheses, references):
    bleu, chrf = (metric(hypotheses, [references]).score for metric in (corpus_bleu, corpus_chrf))
    return f"BLEU {bleu:.1f}, chrF {chrf:.1f}"


def names(sources, references, hypotheses, training):
    """A name has a capital, is in the reference too, and is in no line of the training text."""
    known = {word.lower() for line in training for word in words(line)}
    for source, reference, hypothesis in zip(sources, references, hypotheses, strict=True):
        both = set(words(source)).intersection(words(reference))
        if own := [word for word in both if word[0].isupper() and word.lower() not in known]:
            yield all(word in hypothesis for word in own)


def glossary(sources, references, training):
    """For each line, a one-word message of the training text that its reference obeys."""
    entries = {s.lower(): t for s, t in training if s.isalpha() and t.isalpha() and len(s) > 3}
    for number, (source, reference) in enumerate(zip(sources, references, strict=True)):
        obeyed = (w for w in source.split() if entries.get(w.lower()) in words(reference))
        if " " in source and (term := next(obeyed, None)):
            yield number, term, entries[term.lower()]


def measure(test, train, bundles, lines, terms):
    translator = Translator(*bundles, threads=1)
    languages = translator.source_lang, translator.target_lang
    sources, references = (read_written_lines(Path(f"{test}.{s}"))[:lines] for s in languages)
    training = [read_written_lines(Path(f"{train}.{side}")) for side in languages]
    reviewed = translator.review(sources)
    hypotheses = [line.text for line in reviewed]
    print(quality(hypotheses, references))
    for name, kept in fidelity(sources, hypotheses).items():
        print(f"{name}: {kept.score or 0:.1f}% of {kept.lines}")
    print("names:", share(names(sources, references, hypotheses, training[0])))
    print(Counter(reason.partition(":")[0] for line in reviewed for reason in line.reasons))

    ranked = sorted(range(len(sources)), key=lambda number: reviewed[number].confidence)
    for name, part in {"worst fifth": ranked[: lines // 5], "rest": ranked[lines // 5 :]}.items():
        print(f"{name}:", quality([hypotheses[n] for n in part], [references[n] for n in part]))

    found = list(glossary(sources, references, zip(*training, strict=True)))[:terms]
    numbers, _, wanted = zip(*found, strict=True)
    own = [references[n] for n in numbers]
    obeying = Translator(*bundles, threads=1, terms={s.lower(): t for _, s, t in found})
    with_terms = obeying.translate([sources[n] for n in numbers])
    for name, texts in {"without": [hypotheses[n] for n in numbers], "with": with_terms}.items():
        kept = share(t.lower() in line.lower() for t, line in zip(wanted, texts, strict=True))
        print(f"terms {name} a glossary: {kept};", quality(texts, own))

    # A tag round a term should come out round its translation.
    tagged = [re.sub(rf"(?<!\S){s}(?!\S)", f"<b>{s}</b>", sources[n], count=1) for n, s, _ in found]
    translations = translator.translate(tagged)
    print(f"added tags kept: {fidelity(tagged, translations)['tags'].score:.1f}% of {len(tagged)}")
    pairs = [(t, line) for t, line in zip(wanted, translations, strict=True) if t in line]
    print("round the term:", share(t in re.search("<b>.*</b>", line)[0] for t, line in pairs))
    print("round it alone:", share(f"<b>{t}</b>" in line for t, line in pairs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["text", "measure"])
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--lines", type=int, default=2000, help="of the test set, at most all")
    parser.add_argument("--terms", type=int, default=500, help="lines to try with terms and tags")
    arguments = parser.parse_args()
    if arguments.job == "text":
        text(*arguments.paths)
    else:
        test, train, *bundles = arguments.paths
        measure(test, train, bundles, arguments.lines, arguments.terms)
