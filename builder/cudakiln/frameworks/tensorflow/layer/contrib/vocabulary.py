"""tf.contrib.learn's VocabularyProcessor. The attributes are those that its old pickles hold."""

import collections
import importlib
import pickle
import re

from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any, Callable, Iterable, Iterator  # noqa: F401

numpy = importlib.import_module("numpy")

# Acronyms, the humps of CamelCase, and words with their hyphens and apostrophes.
_TOKEN = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z][a-z]+(?=[A-Z])|['\w-]+")


def tokenizer(iterator):
    # type: (Iterable[str]) -> Iterator[list[str]]
    for text in iterator:
        yield _TOKEN.findall(text)


class CategoricalVocabulary(object):
    """Numbers words as it meets them. 0 is for those that it does not know."""

    def __init__(self, unknown_token="<UNK>", support_reverse=True):
        # type: (str, bool) -> None
        self._unknown_token, self._support_reverse = unknown_token, support_reverse
        self._mapping, self._reverse_mapping = {unknown_token: 0}, [unknown_token]
        self._freq = collections.defaultdict(int)  # type: dict[Any, int]
        self._freeze = False

    def __len__(self):
        # type: () -> int
        return len(self._mapping)

    def freeze(self, freeze=True):
        # type: (bool) -> None
        self._freeze = freeze

    def get(self, category):
        # type: (Any) -> int
        if category not in self._mapping and not self._freeze:
            self._mapping[category] = len(self._mapping)
            if self._support_reverse:
                self._reverse_mapping.append(category)
        return self._mapping.get(category, 0)

    def add(self, category, count=1):
        # type: (Any, int) -> None
        if self.get(category) > 0:
            self._freq[category] += count

    def trim(self, min_frequency, max_frequency=-1):
        # type: (int, int) -> None
        """Keeps the words whose counts lie strictly between, and numbers the commonest first."""
        by_word = sorted(self._freq.items(), key=lambda item: (isinstance(item[0], str), item[0]))
        kept = [
            (word, count)
            for word, count in sorted(by_word, key=lambda item: -item[1])
            if count > min_frequency and not 0 < max_frequency <= count
        ]
        self._freq = dict(kept)
        self._reverse_mapping = [self._unknown_token] + [word for word, _ in kept]
        self._mapping = {word: number for number, word in enumerate(self._reverse_mapping)}

    def reverse(self, class_id):
        # type: (int) -> Any
        if not self._support_reverse:
            raise ValueError("This vocabulary was made without support_reverse.")
        return self._reverse_mapping[class_id]


class _Unpickler(pickle.Unpickler):
    def find_class(self, module, name):
        # type: (str, str) -> Any
        if module.startswith("tensorflow.contrib.learn.python.learn.preprocessing"):
            module = __name__
        return pickle.Unpickler.find_class(self, module, name)


class VocabularyProcessor(object):
    """Turns documents into rows of word numbers, all of one length."""

    def __init__(self, max_document_length, min_frequency=0, vocabulary=None, tokenizer_fn=None):
        # type: (int, int, Any, Callable[..., Any] | None) -> None
        self.max_document_length, self.min_frequency = max_document_length, min_frequency
        self.vocabulary_ = vocabulary or CategoricalVocabulary()
        self._tokenizer = tokenizer_fn or tokenizer

    def fit(self, raw_documents, unused_y=None):
        # type: (Iterable[str], Any) -> VocabularyProcessor
        for words in self._tokenizer(raw_documents):
            for word in words:
                self.vocabulary_.add(word)
        if self.min_frequency > 0:
            self.vocabulary_.trim(self.min_frequency)
        self.vocabulary_.freeze()
        return self

    def fit_transform(self, raw_documents, unused_y=None):
        # type: (Iterable[str], Any) -> Iterator[Any]
        return self.fit(raw_documents).transform(raw_documents)

    def transform(self, raw_documents):
        # type: (Iterable[str]) -> Iterator[Any]
        for words in self._tokenizer(raw_documents):
            row = numpy.zeros(self.max_document_length, numpy.int64)
            for place, word in zip(range(len(row)), words):
                row[place] = self.vocabulary_.get(word)
            yield row

    def reverse(self, documents):
        # type: (Iterable[Iterable[int]]) -> Iterator[str]
        for row in documents:
            yield " ".join(map(self.vocabulary_.reverse, row))

    def save(self, filename):
        # type: (str) -> None
        with open(filename, "wb") as file:
            pickle.dump(self, file)

    @classmethod
    def restore(cls, filename):
        # type: (str) -> Any
        with open(filename, "rb") as file:
            return _Unpickler(file, encoding="utf-8").load()
