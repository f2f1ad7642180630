"""Stored experience, and the ways to draw from it."""
