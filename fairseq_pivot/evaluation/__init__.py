"""Scores and their significance."""

METRIC_NAMES = {"bleu": "BLEU", "chrf": "chrF", "ter": "TER"}
FIDELITY_NAMES = {"numbers": "Numbers", "placeholders": "Placeholders", "tags": "Tags"}
