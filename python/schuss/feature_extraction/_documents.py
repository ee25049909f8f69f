"""From what callers pass as documents to the texts that the native vectorizer takes."""

import pathlib
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY
from typing import Any

from .._params import FLAG, NONE, Allowed, at_least, estimator, instance_of, one_of, own, refusal
from .._transformer import Transformer

_WORDS = r"(?u)\b\w\w+\b"
_TOKEN_END = "\uffff"
_UNITS = {"word": "words", "char": "characters", "char_wb": "characters_of_words"}
_FUNCTION, _TEXT = Allowed("a function", callable), instance_of("a text", str)


def _is_range(ends: Any) -> bool:
    whole = at_least(1, whole=True).admits
    return isinstance(ends, tuple | list) and len(ends) == 2 and all(map(whole, ends)) and ends[0] <= ends[1]


def _without_accents(text: str) -> str:
    if text.isascii():
        return text
    return "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))


def _in_ascii(text: str) -> str:
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()


def _ended(tokens: Iterable[str]) -> str:
    tokens = list(tokens)
    text = _TOKEN_END.join([*tokens, ""])
    if text.count(_TOKEN_END) != len(tokens):
        raise ValueError("a token holds U+FFFF, which is not a character")
    return text


def in_column_order(vocabulary: Any) -> list[str]:
    """The terms of a given vocabulary."""
    if not isinstance(vocabulary, Mapping):
        return sorted(vocabulary) if isinstance(vocabulary, set | frozenset) else list(vocabulary)
    if sorted(vocabulary.values()) != list(range(len(vocabulary))):
        raise ValueError(f"the vocabulary must give each of the columns 0 to {len(vocabulary) - 1} one term")
    return sorted(vocabulary, key=vocabulary.__getitem__)


@estimator
class Documents(Transformer):
    """The parameters that say how documents are read and cut into terms.

    The native code does all of that, unless a function, a pattern or `strip_accents` has Python do a step first.
    """

    _learner_name = "tf_idf"

    _: KW_ONLY
    input: str = own(
        "content", "Whether documents are texts, paths or open files.", one_of("content", "filename", "file")
    )
    encoding: str = own("utf-8", "The encoding of bytes and files.", _TEXT)
    decode_error: str = own(
        "strict", "What happens to bytes that do not decode.", one_of("strict", "ignore", "replace")
    )
    strip_accents: Any = own(None, "How accents are removed.", one_of("ascii", "unicode", None) | _FUNCTION)
    lowercase: bool = own(True, "Whether texts are put in lower case first.", FLAG)
    preprocessor: Any = own(None, "What replaces `lowercase` and `strip_accents`.", _FUNCTION | NONE)
    tokenizer: Any = own(None, "What cuts a text into words, in place of `token_pattern`.", _FUNCTION | NONE)
    stop_words: Any = own(
        None,
        "Words that are left out; 'english' is scikit-learn's list, and needs that package.",
        one_of("english", None) | instance_of("a list of words", list, tuple, set, frozenset),
    )
    token_pattern: str | None = own(_WORDS, "The regular expression of a word.", _TEXT | NONE)
    ngram_range: tuple[int, int] = own(
        (1, 1), "The fewest and the most units in a term.", Allowed("two whole numbers from 1, rising", _is_range)
    )
    analyzer: Any = own("word", "What terms are made of, or a function that gives them.", one_of(*_UNITS) | _FUNCTION)

    def _cutting(self) -> dict[str, Any]:
        """The native settings for the texts that `_texts` gives."""
        if callable(self.analyzer):
            return {"unit": "given", "lowercase": False}
        stop_words = self.stop_words or ()
        if isinstance(stop_words, str):
            try:
                from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
            except ImportError:
                raise refusal(self, "stop_words", "a list of words where scikit-learn is not installed") from None
            stop_words = ENGLISH_STOP_WORDS
        return {
            "unit": "given" if self._tokenizer() else _UNITS[self.analyzer],
            "lowercase": bool(self.lowercase) and not (self._preprocessors() or self._tokenizer()),
            "shortest": self.ngram_range[0],
            "longest": self.ngram_range[1],
            "stop_words": sorted(stop_words),
        }

    def _preprocessors(self) -> list[Callable[[Any], Any]]:
        if self.preprocessor is not None:
            return [self.preprocessor]
        accents = {"ascii": _in_ascii, "unicode": _without_accents}.get(self.strip_accents, self.strip_accents)
        if accents is None and not self._tokenizer():
            return []
        return [step for step in (str.lower if self.lowercase else None, accents) if step is not None]

    def _tokenizer(self) -> Callable[[Any], Any] | None:
        if self.analyzer != "word" or (self.tokenizer is None and self.token_pattern == _WORDS):
            return None
        if self.tokenizer is not None:
            return self.tokenizer  # type: ignore[no-any-return]
        if self.token_pattern is None or re.compile(self.token_pattern).groups > 1:
            raise refusal(self, "token_pattern", "a pattern with at most one group, unless there is a tokenizer")
        return re.compile(self.token_pattern).findall

    def _texts(self, documents: Any) -> list[str]:
        if isinstance(documents, str | bytes) or len(getattr(documents, "shape", ())) > 1:
            raise ValueError("Iterable over raw text documents expected: pass a list, or one column, of texts")
        texts = list(documents)
        if self.input != "content":
            texts = [pathlib.Path(at).read_bytes() if self.input == "filename" else at.read() for at in texts]
        if set(map(type, texts)) != {str}:
            texts = [self._decoded(text, row) for row, text in enumerate(texts)]
        cut = self.analyzer if callable(self.analyzer) else self._tokenizer()
        for step in ([] if callable(self.analyzer) else self._preprocessors()) + ([cut, _ended] if cut else []):
            texts = list(map(step, texts))
        return texts

    def _decoded(self, document: Any, row: int) -> Any:
        if isinstance(document, bytes):
            return document.decode(self.encoding, self.decode_error)
        is_gap = document is None or (isinstance(document, float) and document != document)
        own_code = callable(self.analyzer) or self.preprocessor or (self.tokenizer and not self.lowercase)
        if is_gap or not (own_code or isinstance(document, str)):
            raise ValueError(f"document {row} (from 0) is {document!r:.40}, which is not a text; an empty one is ''")
        return document

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array, tags.input_tags.sparse = True, False, False
        return tags
