"""Figures that others have published. SOURCES.md, beside this file, credits each table."""
