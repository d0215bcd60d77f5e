"""Architectures: sets of defaults for fairseq's own models, and a wrapper for public ones."""
