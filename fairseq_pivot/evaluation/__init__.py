"""Scores and their significance."""

METRIC_NAMES = {"bleu": "BLEU", "chrf": "chrF", "ter": "TER"}
