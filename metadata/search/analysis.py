"""Text to search terms, the same for passages, queries and highlights."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import chain, compress
from operator import not_
from typing import TYPE_CHECKING

from django.core.exceptions import ImproperlyConfigured

from sluice.ingestion.conf import conf

if TYPE_CHECKING:
    from tantivy import Filter, TextAnalyzer

# Raise this with any change to the terms that a text gets: indexes are then rebuilt.
VERSION = 1
MAX_TERM = 100
MAX_REMEMBERED = 200_000

HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
KANA = "\u3041-\u309a\u309d-\u309f\u30a1-\u30fa\u30fc-\u30ff\uff66-\uff9f"
HANGUL = "\u1100-\u11ff\u3130-\u318f\uac00-\ud7a3"
THAI_TO_KHMER = "\u0e01-\u0e4e\u0e81-\u0ecf\u1000-\u103f\u1780-\u17d3"
# Scripts without spaces between words, or with endings attached to them
UNSPACED = HAN + KANA + HANGUL + THAI_TO_KHMER
# Accents, optional vowel points in Hebrew and Arabic, the soft hyphen and joiners
IGNORED = "\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u064b-\u065f\u0670\u00ad\u200c\u200d\u2060"
INDIC = "\u0900-\u0963\u0966-\u0df3"  # `\w` leaves out their vowel signs
LETTER = rf"[^\W_{UNSPACED}]"
WORD = re.compile(rf"(?:{LETTER}|[{INDIC}])(?:{LETTER}|[{INDIC}{IGNORED}]|['’](?={LETTER}))*")
ASCII_WORD = re.compile(r"[(\"]?([A-Za-z0-9]+)[.,;:!?)\"]*")  # most text between two spaces
JOINER = r"[-_./:@\u2010-\u2013\uff0d]"
RUN = re.compile(rf"([{UNSPACED}]+)|{WORD.pattern}(?:{JOINER}{WORD.pattern})*")
# Words that are joined as in INV-2024-001, user_id or a@b.org, not as in "well-known"
IDENTIFIER = re.compile(r"[\d_.@]|^[^a-z]*$")
IDEOGRAPH = re.compile(f"[{HAN}]")
SYLLABLE = re.compile("[\uac00-\ud7a3]")
# Two ideographs on their own are one word: 東京 should not find 京都.
COMPOUND = re.compile(f"(?<![{UNSPACED}])[{HAN}]{{2}}(?![{UNSPACED}])")
SUFFIX = re.compile(r"'(s|d|m|ll|re|ve)$")
ELISION = re.compile(r"^(l|d|j|m|n|s|t|c|qu|dell|nell|all|un)'")
STRIP = re.compile(f"[{IGNORED}\u0640']")
PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})

# Left out of queries, beside the stemming library's short list: questions are full of them.
ENGLISH_FILLER = """
    about also am any been being can could did do does doing don't from get got had has have having
    he her here him his how i its me might must my our please shall she should so some tell than
    them those us was we were what when where which who whom whose why would you your
"""


class Analyzer:
    def __init__(self, language: str | None) -> None:
        from tantivy import Filter

        self.name = f"{VERSION}-{language}"
        self._stemmer = self._stopper = None
        self._filler: set[str] = set()
        self._accents_in_endings = language not in (None, "english")
        self._known = _Known(self)
        if language is None:
            return
        try:
            self._stemmer = _applying(Filter.stemmer(language))
        except ValueError as error:
            raise ImproperlyConfigured(
                f"SLUICE['LANGUAGE'] must be None or a language with a stemmer, such as 'english' "
                f"or 'german', not {language!r}."
            ) from error
        try:
            self._stopper = _applying(Filter.stopword(language))
        except ValueError:  # some languages have a stemmer but no list
            self._stopper = None
        if language == "english":
            self._filler = set(ENGLISH_FILLER.split())

    def terms(self, text: str) -> list[str]:
        return list(chain.from_iterable(map(self._known.__getitem__, text.split())))

    def query_terms(self, query: str) -> list[str]:
        """The distinct terms, without filler words unless there is nothing else."""
        halves = {(at, at + 1) for word in COMPOUND.finditer(query) for at in range(*word.span())}
        found = [token for token in self._tokens(query) if token[1:] not in halves]
        shouted = query.isupper()
        telling = [
            term
            for term, start, end in found
            if not self._is_filler(word := query[start:end])
            or (len(word) > 1 and word.isupper() and not shouted)  # WHO, IT, US
        ]
        return list(dict.fromkeys(telling or [term for term, _, _ in found]))

    def highlights(self, text: str, terms: frozenset[str]) -> list[tuple[int, int]]:
        """Where the terms are in the text, in order and without overlaps."""
        chunks = text.split()
        matching = map(not_, map(terms.isdisjoint, map(self._known.__getitem__, chunks)))
        spans: list[tuple[int, int]] = []
        at = 0
        for chunk in compress(chunks, matching):
            at = _find_whole(text, chunk, at)
            if word := ASCII_WORD.fullmatch(chunk):
                spans.append((at + word.start(1), at + word.end(1)))
            else:
                inside = sorted((a, b) for term, a, b in self._tokens(chunk) if term in terms)
                spans += [(at + start, at + end) for start, end in _joined(inside)]
            at += len(chunk)
        return spans

    def _terms_of(self, chunk: str) -> tuple[str, ...]:
        if word := ASCII_WORD.fullmatch(chunk):
            return self._stems(word[1])
        return tuple(term for term, _, _ in self._tokens(chunk))

    def _tokens(self, text: str) -> Iterator[tuple[str, int, int]]:
        for run in RUN.finditer(text):
            if run[1]:
                yield from _pairs(run[1], run.start())
                continue
            words = list(WORD.finditer(text, *run.span()))
            for word in words:
                for term in self._stems(word[0]):
                    yield term, *word.span()
            if len(words) > 1 and IDENTIFIER.search(run[0]):
                yield _plain("-".join(_fold(word[0]) for word in words)), *run.span()

    def _stems(self, word: str) -> tuple[str, ...]:
        if word.isascii() and word.isalnum():
            return (self._stem(word.lower()[:MAX_TERM]),)
        word = ELISION.sub("", SUFFIX.sub("", _fold(word)))[:MAX_TERM]
        # The stem as it would be typed without accents, and that of endings which need theirs
        stems = self._stem(_plain(word)), _plain(self._stem(word))
        return tuple(filter(None, dict.fromkeys(stems[: 1 + self._accents_in_endings])))

    def _stem(self, word: str) -> str:
        return self._stemmer.analyze(word)[0] if word and self._stemmer else word

    def _is_filler(self, word: str) -> bool:
        word = SUFFIX.sub("", _fold(word))
        return word in self._filler or bool(self._stopper and not self._stopper.analyze(word))


class _Known(dict[str, tuple[str, ...]]):
    """The terms of each piece of text between spaces. Most pieces have been seen before."""

    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer = analyzer

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        terms = self._analyzer._terms_of(chunk)
        if len(terms) < 8 and len(chunk) < 40:
            if len(self) >= MAX_REMEMBERED:
                self.clear()
            self[chunk] = terms
        return terms


def get_analyzer() -> Analyzer:
    """For the site's language. Its `name` changes whenever indexed terms would."""
    return _analyzer(conf().LANGUAGE)


@cache
def _analyzer(language: str | None) -> Analyzer:
    return Analyzer(language and language.lower())


def _applying(step: "Filter") -> "TextAnalyzer":
    from tantivy import TextAnalyzerBuilder, Tokenizer

    return TextAnalyzerBuilder(Tokenizer.raw()).filter(step).build()


def _fold(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold().replace("’", "'")


def _plain(word: str) -> str:
    bare = STRIP.sub("", unicodedata.normalize("NFD", word)).translate(PLAIN)
    return "".join(unicodedata.normalize("NFC", bare).split())[:MAX_TERM]


def _pairs(run: str, start: int) -> Iterator[tuple[str, int, int]]:
    """Overlapping pairs of characters, which need no dictionary, and one-character words."""
    letters: list[tuple[str, int, int]] = []
    for at, letter in enumerate(run, start):
        # A voicing mark or a Korean vowel may be written apart from the letter that it is part of.
        if letters and len(joined := unicodedata.normalize("NFKC", letters[-1][0] + letter)) == 1:
            letters[-1] = (joined, letters[-1][1], at + 1)
        else:
            letters.append((unicodedata.normalize("NFKC", letter), at, at + 1))
    for (first, begin, _), (second, _, end) in zip(letters, letters[1:], strict=False):
        yield first + second, begin, end
    if len(letters) == 1 or SYLLABLE.match(letters[0][0]):  # a Korean word starts with its stem
        yield letters.pop(0)
    yield from (one for one in letters if IDEOGRAPH.match(one[0]))


def _find_whole(text: str, chunk: str, at: int) -> int:
    """Where the chunk next stands between spaces. It must be there."""
    while True:
        at = text.index(chunk, at)
        end = at + len(chunk)
        if (at == 0 or text[at - 1].isspace()) and (end == len(text) or text[end].isspace()):
            return at
        at = end


def _joined(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    joined = spans[:1]
    for start, end in spans[1:]:
        if start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined
