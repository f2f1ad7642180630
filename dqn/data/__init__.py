"""Transitions from outside a run: reading them, checking them and putting them in order."""
