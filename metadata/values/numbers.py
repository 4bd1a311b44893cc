"""Numbers, exact at any size, and a code for them that sorts as text."""

import re
from decimal import Decimal

_PLAIN = re.compile(r"[+-]?(?:[0-9]{1,1000}(?:\.[0-9]{1,1000})?|\.[0-9]{1,1000})")
_COMPLEMENT = str.maketrans("0123456789", "9876543210")
_BIAS = 5000  # JSON has no whole number of more than 4,300 digits in Python


def read_number(value: str | int | float) -> Decimal | None:
    """A JSON number, or folded text that is a plain decimal."""
    if isinstance(value, str):
        return Decimal(value) if _PLAIN.fullmatch(value) else None
    # By way of its text, so that 0.1 is "0.1".
    number = Decimal(value if isinstance(value, int) else str(value))
    return number if number.is_finite() else None


def numeral(number: Decimal) -> str:
    """The shortest plain spelling."""
    text = f"{number:f}" if number else "0"
    return text.rstrip("0").rstrip(".") if "." in text else text


def as_json(number: Decimal) -> int | float:
    return int(number) if number == int(number) or number.adjusted() > 300 else float(number)


def encode(number: Decimal) -> str:
    if not number:
        return "o"
    digits = f"{number.copy_abs():f}".replace(".", "").strip("0")
    code = f"{number.adjusted() + _BIAS:04}{digits}"
    return f"p{code}" if number > 0 else f"n{code.translate(_COMPLEMENT)}~"


def decode(code: str) -> Decimal:
    if code == "o":
        return Decimal(0)
    sign, body = ("", code[1:]) if code[0] == "p" else ("-", code[1:-1].translate(_COMPLEMENT))
    return Decimal(f"{sign}0.{body[4:]}e{int(body[:4]) - _BIAS + 1}")
