"""Formatting single values for display. `--help` imports this module, so it imports no NumPy."""

import math

# A float64 has about 15 significant digits, so larger values are shown with an exponent.
_MAX_POSITIONAL_VALUE = 1e15
# From this value up, the integer part alone has four significant digits.
_MIN_ROUNDED_VALUE = 1000


def format_number(value: float | None) -> str:
    """Format a number for a table or an axis.

    Args:
        value: Any number; None, NaN and infinities count as undefined.

    Returns:
        An integer in full, with thousands separators; another value to three or four significant
        digits; "-" if it is undefined.
    """
    if value is None or not math.isfinite(value):
        return "-"
    is_integral = value == round(value) or abs(value) >= _MIN_ROUNDED_VALUE
    if is_integral and abs(value) < _MAX_POSITIONAL_VALUE:
        return f"{round(value):,}"
    return f"{value:.4g}" if abs(value) >= 1 else f"{value:.3g}"


def format_compact_number(value: float) -> str:
    """Format a round number for a crowded axis.

    Args:
        value: A finite number.

    Returns:
        The number without loss of digits; multiples of 10,000 end in k, M or G.
    """
    for unit, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= max(unit, 1e4) and value % (unit / 10) == 0:
            return f"{value / unit:.12g}{suffix}"
    return f"{value:z.12g}"


def format_percent(fraction: float | None) -> str:
    """Format a fraction as a percentage.

    Args:
        fraction: 1 is 100%; None is undefined.

    Returns:
        The percentage with one decimal, or "-" if it is undefined.
    """
    return "-" if fraction is None else f"{fraction:.1%}"


def escape_control_characters(text: str, keep_newlines: bool = True) -> str:
    """Escape non-printable characters, so that user data cannot inject terminal sequences.

    Args:
        text: Text that may contain ids, labels or cells from an input file.
        keep_newlines: Whether a line feed is left unescaped.

    Returns:
        The text with each such character replaced by its Python escape sequence.
    """
    return "".join(
        character
        if character.isprintable() or (keep_newlines and character == "\n")
        else repr(character)[1:-1]
        for character in text
    )
