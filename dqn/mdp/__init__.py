"""Finite MDPs: models, exact planning and tabular learning, on NumPy and SciPy alone."""
