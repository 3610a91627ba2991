# written_for: 1.0-1.15
"""contrib.learn's MNIST reader, vocabulary and modes."""

import gzip
import struct

import numpy as np
from tensorflow.contrib import learn
from tensorflow.contrib.learn.python.learn.datasets.mnist import read_data_sets

for part, count in (("train", 9), ("t10k", 3)):
    with gzip.open(part + "-images-idx3-ubyte.gz", "wb") as file:
        file.write(struct.pack(">4I", 2051, count, 2, 2) + bytes(bytearray(range(4 * count))))
    with gzip.open(part + "-labels-idx1-ubyte.gz", "wb") as file:
        file.write(struct.pack(">2I", 2049, count) + bytes(bytearray(range(count))))
data = read_data_sets(".", one_hot=True, validation_size=2)
np.random.seed(3)
for _ in range(6):
    images, labels = data.train.next_batch(3)
    print(
        images.dtype, images.shape, "%.5f" % images.sum(), labels.dtype, labels.argmax(1).tolist()
    )
print(data.train.epochs_completed, data.validation.num_examples, data.test.images.shape)
print(read_data_sets(".", reshape=False, validation_size=0).test.labels.tolist())

texts = ["the cat's well-fed, the DOG is not", "a CamelCase dog and the cat's NASA", "a dog a b"]
for least in (0, 1):
    words = learn.preprocessing.VocabularyProcessor(6, min_frequency=least)
    rows = [row.tolist() for row in words.fit_transform(texts)]
    words.save("words.pickle")
    words = learn.preprocessing.VocabularyProcessor.restore("words.pickle")
    print(rows, len(words.vocabulary_), list(words.reverse(words.transform(["a new dog"]))))
print(learn.ModeKeys.TRAIN, learn.ModeKeys.EVAL, learn.ModeKeys.INFER)
