"""Tells a word that was broken over two lines from a compound, by the rest of the document."""

import re

from sluice.ingestion.parsing.formats.pdf_lines import BROKEN

_BROKEN_WORD = re.compile(rf"\b(\w*+){BROKEN}(\w*+)")
_PUNCTUATION = ".,;:!?()[]\"'“”‘’"


class Hyphens:
    def __init__(self, text: str) -> None:
        tokens = set(text.lower().split()) if BROKEN in text else ()
        self.words = {token.strip(_PUNCTUATION) for token in tokens}
        # Word processors seldom hyphenate, so there a hyphen at a line's end is usually meant.
        self.is_hyphenated = any(
            word.replace(BROKEN, "") in self.words for word in self.words if BROKEN in word
        )

    def mend(self, text: str) -> str:
        return _BROKEN_WORD.sub(self._joined, text).replace(BROKEN, "") if BROKEN in text else text

    def _joined(self, broken: re.Match[str]) -> str:
        before, after = broken.groups()
        word, compound = before + after, f"{before}-{after}"
        if word.lower() in self.words:
            return word
        if compound.lower() in self.words or not word.isalpha():
            return compound
        if after[:1].isupper() and not before.isupper():
            return compound
        has_word = any(len(half) > 3 and half.lower() in self.words for half in (before, after))
        return compound if has_word and not self.is_hyphenated else word
