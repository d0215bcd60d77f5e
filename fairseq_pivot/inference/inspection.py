"""What a checkpoint or a bundle holds: its history, its weights beside another's, its words."""

import difflib
import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch.nn.functional import cosine_similarity

from fairseq_pivot.errors import PivotError
from fairseq_pivot.inference import bundle
from fairseq_pivot.inference.export_pretrained import summarise
from fairseq_pivot.pretrained import hub
from fairseq_pivot.pretrained.description import Description
from fairseq_pivot.pretrained.network import Weights
from fairseq_pivot.text.marks import WORD_START, is_text
from fairseq_pivot.text.normalise import normalise
from fairseq_pivot.text.subwords import load_subwords
from fairseq_pivot.transfer.checkpoint import ROW_PER_TOKEN, SIDES, Checkpoint, Side, Stage
from fairseq_pivot.transfer.pretrained import weights_in

NEIGHBOURS = 10
_SUBWORDS = {"encoder": bundle.SOURCE_SUBWORDS, "decoder": bundle.TARGET_SUBWORDS}
_BY_SYMBOL = {
    f"{side}.{table}": side for side in SIDES for table in (*ROW_PER_TOKEN, "output_bias")
}


class Inspected:
    """A checkpoint file or a bundle folder. Every answer is plain values, ready for JSON."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._manifest = bundle.Manifest.read(path) if path.is_dir() else None
        self._origin: Description | None = None
        self._stage: Any  # None for a public model as it comes
        if self._manifest and self._manifest.pretrained:
            located = hub.locate(str(path.absolute()))
            self._hold_public(Weights.read(located.description, located.model_folder))
            self._arch, self._stage = None, self._manifest.provenance.get("training")
            return
        checkpoint = Checkpoint.read(path / bundle.CHECKPOINT if self._manifest else path)
        self._arch, self._stage = checkpoint.arch, checkpoint.stage
        if checkpoint.is_pretrained:
            self._hold_public(weights_in(checkpoint))
            return
        self._symbols = checkpoint.record["symbols"] if checkpoint.record else {}
        self._weights: dict[str, torch.Tensor] = {
            name: tensor
            for name, tensor in checkpoint.state["model"].items()
            if not name.endswith((".version", "._float_tensor"))  # buffers that hold no weight
        }

    def _hold_public(self, weights: Weights) -> None:
        """Take a public model's tensors, with its embeddings named like fairseq's."""
        self._origin = weights.description
        self._symbols = dict.fromkeys(SIDES, weights.description.pieces)
        self._weights = {n.replace(".stack.", ".", 1): t for n, t in weights.tensors.items()}

    def summary(self) -> dict[str, Any]:
        distinct = {tensor.data_ptr(): tensor.numel() for tensor in self._weights.values()}
        provenance = self._manifest.provenance if self._manifest else {}
        facts = {
            "architecture": provenance.get("architecture", self._arch),
            "parameters": sum(distinct.values()),
            "dictionaries": {side: len(symbols) for side, symbols in self._symbols.items()},
            "training": self._stage,
        }
        if self._origin:
            pair = asdict(self._manifest) if self._manifest else self._stage
            facts["pretrained"] = summarise(self._origin, pair["source_lang"], pair["target_lang"])
        return facts | ({"bundle": asdict(self._manifest)} if self._manifest else {})

    def differences(self, other: Inspected) -> dict[str, dict[str, Any]]:
        """For each tensor of either model, a `status` and the largest difference of a value.

        Embeddings are matched by symbol, so two dictionaries need not have the same order.
        """
        found: dict[str, dict[str, Any]] = {}
        for name in self._weights | other._weights:
            if name not in self._weights or name not in other._weights:
                found[name] = {"status": "in one model only"}
                continue
            ours, theirs, notes = self._weights[name], other._weights[name], {}
            side = _BY_SYMBOL.get(name)
            if side and self._symbols and other._symbols:
                row_of = {symbol: row for row, symbol in enumerate(other._symbols[side])}
                shared = {r: row_of[s] for r, s in enumerate(self._symbols[side]) if s in row_of}
                if len(shared) < max(len(ours), len(theirs)):
                    notes = {"shared_symbols": len(shared)}
                ours, theirs = ours[list(shared)], theirs[list(shared.values())]
            if ours.shape != theirs.shape:
                found[name] = {"status": "different shapes"}
                continue
            largest = float((ours.float() - theirs.float()).abs().max())
            status = "different" if largest else "identical"
            found[name] = {"status": status, "largest_difference": largest, **notes}
        return found

    def neighbours(self, word: str) -> dict[Side, dict[str, Any]]:
        """For each side that knows `word`, its pieces and the symbols nearest to their mean."""
        if not self._symbols:
            raise PivotError(f"{self._path} is a stock checkpoint, which holds no dictionary.")
        found: dict[Side, dict[str, Any]] = {}
        for side in SIDES:
            symbols = self._symbols[side]
            if pieces := self._pieces(normalise(word), side):
                table = self._weights[f"{side}.embed_tokens.weight"].float()
                centre = table[[symbols.index(piece) for piece in pieces]].mean(dim=0)
                cosines = cosine_similarity(table, centre[None]).tolist()
                nearest = [
                    (symbol, round(cosine, 4))
                    for cosine, symbol in sorted(zip(cosines, symbols, strict=True), reverse=True)
                    if is_text(symbol) and symbol not in pieces
                ]
                found[side] = {"pieces": pieces, "nearest": dict(nearest[:NEIGHBOURS])}
        if not found:
            similar = difflib.get_close_matches(word, set().union(*self._symbols.values()))
            hint = f" Similar pieces: {' '.join(similar)}" if similar else ""
            raise PivotError(f"Neither dictionary of {self._path} has {word!r}.{hint}")
        return found

    def _pieces(self, word: str, side: Side) -> list[str] | None:
        """A checkpoint has no subword model, so there a word must be one piece."""
        spellings = [[WORD_START + word], [word]]
        if self._manifest:
            spellings += load_subwords(self._path / _SUBWORDS[side]).encode([word])
        return next(filter(set(self._symbols[side]).issuperset, spellings), None)


def describe(facts: dict[str, Any]) -> Iterator[str]:
    """The lines of text for a `summary`, with any `differences` and `neighbours` added to it."""
    sizes = "".join(f", {n:,} {side} symbols" for side, n in facts["dictionaries"].items())
    yield f"{facts['architecture']}: {facts['parameters']:,} parameters{sizes}"
    if "pretrained" in facts:
        yield from bundle.describe_pretrained(facts["pretrained"])
    if facts["training"]:
        yield "Training, latest stage first:"
        yield from _stages(facts["training"], "  ", "")
    if manifest := facts.get("bundle"):
        yield f"Sentences of over {manifest['max_source_pieces']} pieces are translated in parts."
        for title in ("provenance", "scores"):
            entries = {k: v for k, v in manifest[title].items() if k not in facts}
            yield f"{title.capitalize()}:{'' if entries else ' none'}"
            yield from (f"  {k}: {json.dumps(v, ensure_ascii=False)}" for k, v in entries.items())
    if differences := facts.get("differences"):
        yield "Compared:"
        for side in SIDES:
            tensors = {k: v for k, v in differences.items() if k.startswith(side)}
            changed = {k: v for k, v in tensors.items() if v["status"] != "identical"}
            yield f"  {side}: {len(changed)} of {len(tensors)} tensors differ"
            for name, entry in tensors.items():
                size, shared = entry.get("largest_difference"), entry.get("shared_symbols")
                if name in changed or shared:
                    by = f" by up to {size:.3g}" if size else ""
                    among = f" in the {shared:,} shared symbols" if shared else ""
                    yield f"    {name}: {entry['status']}{by}{among}"
    for side, entry in facts.get("neighbours", {}).items():
        yield f"Nearest to {' '.join(entry['pieces'])} in the {side}, by cosine:"
        yield from (f"  {cosine:6.3f}  {symbol}" for symbol, cosine in entry["nearest"].items())


def _stages(stage: Stage, indent: str, role: str) -> Iterator[str]:
    frozen = " and ".join(stage["frozen"]) or "nothing"
    languages = f"{stage['source_lang']}-{stage['target_lang']}"
    yield f"{indent}{role}{languages}: {stage['updates']:,} updates, {frozen} frozen"
    parents = stage["parents"]
    if len(parents) == 2 and parents["encoder"] == parents["decoder"]:
        yield from _stages(parents["encoder"], indent + "  ", "encoder and decoder from ")
    else:
        for side, parent in parents.items():
            yield from _stages(parent, indent + "  ", f"{side} from ")
