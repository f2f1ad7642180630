"""Fitted Q-learning on Atari, with exact planning as its baseline and oracle."""
