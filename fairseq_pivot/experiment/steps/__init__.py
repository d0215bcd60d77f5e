"""The kinds of step. Each is one class with its settings, its version and its action."""
