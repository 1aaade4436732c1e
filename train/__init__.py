"""The recipe that trains the built-in model. See docs/training.md."""
