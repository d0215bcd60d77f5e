"""A faster training step for a GPU: the whole pass is recorded once, and then replayed."""
