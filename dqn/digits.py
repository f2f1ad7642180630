"""Scores and values as text, with enough digits at any scale."""

import math
from collections.abc import Iterable

DIGITS = 4
SPREAD_DIGITS = 2
# Differences beyond this many digits are the rounding of sums, and not worth showing.
MOST_DIGITS = 12
# The powers of ten that are written out. Others get an exponent.
PLAIN_POWERS = range(-6, 15)


def significant(value: float, digits: int = DIGITS) -> str:
    """That many significant digits, or all before the point, and no trailing zeros."""
    if not value or not math.isfinite(value) or _power(value) not in PLAIN_POWERS:
        return f"{value:z.{digits}g}"
    text = f"{value:,.{decimals_for(value, digits)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def decimals_for(value: float, digits: int = DIGITS) -> int:
    """The places after the point that show so many significant digits."""
    return max(digits - 1 - _power(value), 0) if value and math.isfinite(value) else 0


def digits_for(values: Iterable[float]) -> int:
    """The significant digits that also show how far apart these values are."""
    finite = [value for value in values if math.isfinite(value)] or [0]
    if not (spread := max(finite) - min(finite)):
        return DIGITS
    needed = SPREAD_DIGITS + _power(max(map(abs, finite))) - _power(spread)
    return max(needed, DIGITS) if needed <= MOST_DIGITS else DIGITS


def side_by_side(*values: float) -> list[str]:
    """Values that a reader will compare, such as a mean and the ends of its interval."""
    digits = digits_for(values)
    return [significant(value, digits) for value in values]


def _power(value: float) -> int:
    return math.floor(math.log10(abs(value)))
