"""The keys of a training run, and how recipes and overrides fill them in."""
