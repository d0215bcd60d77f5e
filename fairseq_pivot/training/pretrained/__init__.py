"""The training step for a public model."""
