"""A sentence splitter in the format of MiniSBD, which Argos Translate uses.

A package without one downloads one at its first sentence. MiniSBD's own are networks that label
each character. This one is a single convolution, whose filters are a few rules.
"""

import json
import unicodedata

import numpy as np
import onnx
import regex
from onnx import numpy_helper

# Each character belongs to one class, named by a letter. MiniSBD itself pads a text with `$`.
_CLASSES = {
    "$": None,
    "o": None,  # all others, such as the letters of a script with no case
    " ": " ",
    ".": r"\.",
    "。": "[。！？｡။]",  # these need no space after them
    "!": r"[\p{Sentence_Terminal}…།។\N{GREEK QUESTION MARK}--[၊]]",
    "A": r"\p{Lu}",
    "a": r"[\p{Ll}--\p{Georgian}]",
    "1": r"\p{Nd}",
    '"': "[\"'“”‘’«]",  # may open or close
    ")": r"[\p{Pe}»]",
    ",": "[,;:]",
}
_START, _CLOSING, _EDGE = 'Ao"', '")', ' "'
# A rule lists the classes that may stand in the places up to a character, and in those after it.
_ENDS = [
    ([".!"], [" ", _START]),
    ([".!", _CLOSING], [" ", _START]),
    ([".!", " ", ")"], [" ", _START]),  # as in French
    (["。"], ["oAa1 "]),
]
_EXCEPTIONS: list[tuple[list[str], list[str]]] = [
    ([_EDGE + ".", "Aa", "."], []),  # M. Dupont, z. B., U.S.
    ([_EDGE, "A", "a", "."], []),  # Dr., Mr.
    ([_EDGE, "1", "."], []),  # 3. Mai
    ([_EDGE, "1", "1", "."], []),
]
_BEFORE, _AFTER = 3, 2  # the places that a filter sees on each side
_LABELS, _SENTENCE_END = 5, 2  # MiniSBD's

_GRAPH = f"""
<ir_version: 8, opset_import: ["" : 13]>
splitter (int64[batch, length] units, float[batch, length, width] features)
    => (float[batch, length, {_LABELS}] labels) {{
  one_hot = Gather(classes, units)
  channels = Transpose<perm = [0, 2, 1]>(one_hot)
  fits = Conv<pads = [{_BEFORE}, {_AFTER}]>(channels, filters, ones)
  matches = Relu(fits)
  votes = Conv(matches, weights, thresholds)
  labels = Transpose<perm = [0, 2, 1]>(votes)
}}
"""


def sentence_splitter() -> bytes:
    """The content of the ONNX file."""
    rules = [*_ENDS, *_EXCEPTIONS]
    # A filter starts from 1, and loses 1 for each character that its rule does not allow.
    filters = np.zeros((len(rules), len(_CLASSES), _BEFORE + 1 + _AFTER))
    for row, (upto, after) in enumerate(rules):
        for place, allowed in enumerate([*upto, *after], _BEFORE + 1 - len(upto)):
            filters[row, :, place] = [-(name not in allowed) for name in _CLASSES]
    weights, thresholds = np.zeros((_LABELS, len(rules), 1)), np.zeros(_LABELS)
    weights[_SENTENCE_END, :, 0] = [1] * len(_ENDS) + [-len(_ENDS)] * len(_EXCEPTIONS)
    thresholds[0] = 0.5  # the label of a character that ends nothing
    tensors = {
        "classes": np.eye(len(_CLASSES)),
        "filters": filters,
        "ones": np.ones(len(rules)),
        "weights": weights,
        "thresholds": thresholds,
    }
    model = onnx.parser.parse_model(_GRAPH)
    model.graph.initializer.extend(
        numpy_helper.from_array(tensor.astype(np.float32), name) for name, tensor in tensors.items()
    )
    settings = {"config": {"feat_funcs": ["space_before"]}, "vocab": {"_unit2id": _class_numbers()}}
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in settings.items()})
    return model.SerializeToString()


def _class_numbers() -> dict[str, int]:
    """By character, the number of the first class that holds it."""
    numbers = {"<PAD>": 0, "<UNK>": 1}
    characters = "".join(c for c in map(chr, range(0x10000)) if unicodedata.category(c)[0] != "C")
    for number, members in enumerate(_CLASSES.values()):
        for character in regex.findall(members, characters, regex.V1) if members else ():
            numbers.setdefault(character, number)
    return numbers
