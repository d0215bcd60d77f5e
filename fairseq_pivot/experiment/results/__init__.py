"""Read a run folder, and publish its results as JSON, on the console and as a report."""
