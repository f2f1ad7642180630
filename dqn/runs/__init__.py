"""The run folder: settings, metrics, checkpoints and weights on disk."""
