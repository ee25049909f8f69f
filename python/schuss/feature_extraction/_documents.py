"""From what callers pass as documents to the texts that the native vectorizer takes."""

import pathlib
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import KW_ONLY
from functools import partial
from typing import Any

from .._params import COUNT, FLAG, FUNCTION, NONE, Allowed, estimator, instance_of, one_of, own, refusal
from .._portable import Columns, Piece, PythonOnlyError
from .._transformer import Transformer

_WORDS = r"(?u)\b\w\w+\b"
_TOKEN_END = "\uffff"
_UNITS = {"word": "words", "char": "characters", "char_wb": "characters_of_words"}
_TEXT = instance_of("a text", str)


def _is_range(ends: Any) -> bool:
    return isinstance(ends, tuple | list) and len(ends) == 2 and all(map(COUNT.admits, ends)) and ends[0] <= ends[1]


def strip_accents_unicode(s: str) -> str:
    """The text without combining marks."""
    if s.isascii():
        return s
    return "".join(letter for letter in unicodedata.normalize("NFKD", s) if not unicodedata.combining(letter))


def strip_accents_ascii(s: str) -> str:
    """The text without accents, and without what then is no ASCII."""
    return unicodedata.normalize("NFKD", s).encode("ascii", "ignore").decode()


def _in_turn(steps: list[Callable[[Any], Any]], value: Any) -> Any:
    for step in steps:
        value = step(value)
    return value


def _word_grams(stop_words: Collection[str], lengths: range, words: Iterable[str]) -> list[str]:
    kept = [word for word in words if word not in stop_words]
    return [" ".join(kept[at : at + length]) for length in lengths for at in range(len(kept) - length + 1)]


def _letter_grams(lengths: range, text: str) -> list[str]:
    text = re.sub(r"\s\s+", " ", text)
    return [text[at : at + length] for length in lengths for at in range(len(text) - length + 1)]


def _letter_grams_of_words(lengths: range, text: str) -> list[str]:
    grams: list[str] = []
    for word in (f" {word} " for word in text.split()):
        # A word that is shorter than every length counts once, whole.
        grams += _letter_grams(lengths, word) or [word]
    return grams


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
    strip_accents: Any = own(None, "How accents are removed.", one_of("ascii", "unicode", None) | FUNCTION)
    lowercase: bool = own(True, "Whether texts are put in lower case first.", FLAG)
    preprocessor: Any = own(None, "What replaces `lowercase` and `strip_accents`.", FUNCTION | NONE)
    tokenizer: Any = own(None, "What cuts a text into words, in place of `token_pattern`.", FUNCTION | NONE)
    stop_words: Any = own(
        None,
        "Words that are left out; 'english' is scikit-learn's list, and needs that package.",
        one_of("english", None) | instance_of("a list of words", list, tuple, set, frozenset),
    )
    token_pattern: str | None = own(_WORDS, "The regular expression of a word.", _TEXT | NONE)
    ngram_range: tuple[int, int] = own(
        (1, 1), "The fewest and the most units in a term.", Allowed("two whole numbers from 1, rising", _is_range)
    )
    analyzer: Any = own("word", "What terms are made of, or a function that gives them.", one_of(*_UNITS) | FUNCTION)

    def get_stop_words(self) -> frozenset[str] | None:
        """The words that are left out, if any."""
        if not isinstance(self.stop_words, str):
            return None if self.stop_words is None else frozenset(self.stop_words)
        self._check_params()
        try:
            from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
        except ImportError:
            raise refusal(self, "stop_words", "a list of words where scikit-learn is not installed") from None
        return frozenset(ENGLISH_STOP_WORDS)

    def decode(self, doc: Any) -> Any:
        """A document's text, read and decoded as `input` and `encoding` say."""
        return self._decoded(self._read(doc), 0)

    def build_preprocessor(self) -> Callable[[Any], Any]:
        """The function that cleans a text before it is cut."""
        self._check_params()
        return partial(_in_turn, self._cleaning())

    def build_tokenizer(self) -> Callable[[Any], Any]:
        """The function that cuts a text into words."""
        if self.tokenizer is not None:
            return self.tokenizer  # type: ignore[no-any-return]
        if self.token_pattern is None or re.compile(self.token_pattern).groups > 1:
            raise refusal(self, "token_pattern", "a pattern with at most one group, unless there is a tokenizer")
        return re.compile(self.token_pattern).findall

    def build_analyzer(self) -> Callable[[Any], Any]:
        """The function that gives a document's terms."""
        self._check_params()
        if callable(self.analyzer):
            return partial(_in_turn, [self.decode, self.analyzer])
        steps, lengths = [self.decode, self.build_preprocessor()], range(self.ngram_range[0], self.ngram_range[1] + 1)
        if self.analyzer == "word":
            steps += [self.build_tokenizer(), partial(_word_grams, self.get_stop_words() or (), lengths)]
        else:
            steps.append(partial(_letter_grams if self.analyzer == "char" else _letter_grams_of_words, lengths))
        return partial(_in_turn, steps)

    def _is_extended(self) -> bool:
        """Whether a subclass has its own form of a step, which Python must then run."""
        methods = ("decode", "build_preprocessor", "build_tokenizer", "build_analyzer")
        return any(getattr(type(self), name) is not getattr(Documents, name) for name in methods)

    def _analyzes_in_python(self) -> bool:
        return callable(self.analyzer) or self._is_extended()

    def _cutting(self) -> dict[str, Any]:
        """The native settings for the texts that `_texts` gives."""
        if self._analyzes_in_python():
            return {"unit": "given", "lowercase": False}
        return {
            "unit": "given" if self._tokenizer() else _UNITS[self.analyzer],
            "lowercase": bool(self.lowercase) and not (self._preprocessors() or self._tokenizer()),
            "shortest": self.ngram_range[0],
            "longest": self.ngram_range[1],
            "stop_words": sorted(self.get_stop_words() or ()),
        }

    def _cleaning(self) -> list[Callable[[Any], Any]]:
        if self.preprocessor is not None:
            return [self.preprocessor]
        ways = {"ascii": strip_accents_ascii, "unicode": strip_accents_unicode}
        accents = ways.get(self.strip_accents, self.strip_accents)
        return [step for step in (str.lower if self.lowercase else None, accents) if step is not None]

    def _preprocessors(self) -> list[Callable[[Any], Any]]:
        """The cleaning that Python must do."""
        is_native = self.preprocessor is None and self.strip_accents is None and not self._tokenizer()
        return [] if is_native else self._cleaning()

    def _tokenizer(self) -> Callable[[Any], Any] | None:
        """The cutting that Python must do."""
        is_native = self.analyzer != "word" or (self.tokenizer is None and self.token_pattern == _WORDS)
        return None if is_native else self.build_tokenizer()

    def _portable(self, columns: Columns) -> Piece:
        in_python = {
            "input": self.input != "content",
            "analyzer": self._analyzes_in_python(),
            "preprocessor": self.preprocessor is not None,
            "strip_accents": self.strip_accents is not None,
            "token_pattern" if self.tokenizer is None else "tokenizer": self._tokenizer() is not None,
        }
        for name in filter(in_python.get, in_python):
            raise PythonOnlyError(f"the {name} of {type(self).__name__}")
        return Piece(self._model)

    def _read(self, document: Any) -> Any:
        if self.input == "content":
            return document
        return pathlib.Path(document).read_bytes() if self.input == "filename" else document.read()

    def _texts(self, documents: Any) -> list[str]:
        if isinstance(documents, str | bytes) or len(getattr(documents, "shape", ())) > 1:
            raise ValueError("Iterable over raw text documents expected: pass a list, or one column, of texts")
        texts = list(documents)
        if self._is_extended():
            return list(map(_ended, map(self.build_analyzer(), texts)))
        if self.input != "content":
            texts = list(map(self._read, texts))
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
