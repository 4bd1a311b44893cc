"""The names of the months, in every language that Django has."""

import unicodedata
from collections import defaultdict
from functools import cache
from gettext import GNUTranslations
from pathlib import Path

import django.conf

NAMES = "January February March April May June July August September October November December"
ENGLISH = {
    spelling.lower(): number
    for number, name in enumerate(NAMES.split(), 1)
    for spelling in (name, name[:3])
} | {"sept": 9}


def month_of(word: str) -> int | None:
    word = _folded(word)
    return ENGLISH.get(word) or _translated().get(word)


def _folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold().rstrip(".")


@cache
def _translated() -> dict[str, int]:
    """Without words like `listopad`, which is October in Croatian and November in Polish."""
    meanings = defaultdict(set, mrz={3})  # German Excel's March
    # Activating each language instead would load, and keep, every app's translations.
    for path in Path(django.conf.__file__).parent.glob("locale/*/LC_MESSAGES/django.mo"):
        with path.open("rb") as file:
            words = GNUTranslations(file)
        for number, name in enumerate(NAMES.split(), 1):
            for word in (
                words.gettext(name),
                words.gettext(name[:3].lower()),
                words.pgettext("alt. month", name),
                words.pgettext("abbrev. month", name),
                words.pgettext("abbrev. month", "Sept." if number == 9 else f"{name[:3]}."),
            ):
                meanings[_folded(word)].add(number)
    return {word: min(numbers) for word, numbers in meanings.items() if len(numbers) == 1}
