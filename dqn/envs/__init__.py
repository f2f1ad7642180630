"""Atari, Gymnasium and finite MDPs behind one vector interface."""
