"""From a config and its clean text to a graph of steps. Nothing here runs a step."""
