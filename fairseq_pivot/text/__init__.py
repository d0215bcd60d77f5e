"""Normalisation and subwords, the same for training and for translating."""

FEW_LINES = 50  # a score on fewer is mostly luck, and its bootstrap interval far too narrow
