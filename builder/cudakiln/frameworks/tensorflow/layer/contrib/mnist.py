"""tf.contrib.learn's reader of MNIST, which the tutorials' `input_data` also was."""

import collections
import gzip
import importlib
import os

from cudakiln.frameworks.tensorflow.layer.contrib.common import tf, written_before
from cudakiln.frameworks.tensorflow.layer.contrib.missing import refusal
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401

numpy = importlib.import_module("numpy")

Dataset = collections.namedtuple("Dataset", "data target")
Datasets = collections.namedtuple("Datasets", "train validation test")
DEFAULT_SOURCE_URL = "https://storage.googleapis.com/cvdf-datasets/mnist/"


def maybe_download(filename, work_directory, source_url):
    # type: (str, str, str) -> str
    path = os.path.join(work_directory, filename)
    if not os.path.exists(path):
        tf.gfile.MakeDirs(work_directory)
        importlib.import_module("urllib.request").urlretrieve(source_url, path + ".part")
        os.rename(path + ".part", path)
    return path


def _read_idx(file, rank, what):
    # type: (Any, int, str) -> Any
    print("Extracting %s" % file.name)
    with gzip.GzipFile(fileobj=file) as stream:
        header = numpy.frombuffer(stream.read(4 * (rank + 1)), ">u4").tolist()
        if header[0] != 0x800 + rank:
            raise ValueError(
                "Invalid magic number %d in MNIST %s file: %s" % (header[0], what, file.name)
            )
        return numpy.frombuffer(stream.read(), numpy.uint8).reshape(header[1:])


def dense_to_one_hot(labels_dense, num_classes):
    # type: (Any, int) -> Any
    return numpy.eye(num_classes)[labels_dense.ravel()]


def extract_images(f):
    # type: (Any) -> Any
    return _read_idx(f, 3, "image")[..., None]


def extract_labels(f, one_hot=False, num_classes=10):
    # type: (Any, bool, int) -> Any
    labels = _read_idx(f, 1, "label")
    return dense_to_one_hot(labels, num_classes) if one_hot else labels


class DataSet(object):
    def __init__(
        self,
        images,  # type: Any
        labels,  # type: Any
        fake_data=False,  # type: bool
        one_hot=False,  # type: bool
        dtype=tf.float32,  # type: Any
        reshape=True,  # type: bool
        seed=None,  # type: int | None
    ):
        # type: (...) -> None
        if not written_before(1, 2):  # it seeded all of NumPy, if only afresh
            of_graph, own = tf.get_seed(seed)
            numpy.random.seed(of_graph if seed is None else own)
        dtype = tf.as_dtype(dtype).base_dtype
        if dtype not in (tf.uint8, tf.float32):
            raise TypeError("Invalid image dtype %r, expected uint8 or float32" % dtype)
        if not fake_data:
            if len(images) != len(labels):
                raise ValueError("There are %d images and %d labels." % (len(images), len(labels)))
            if reshape:
                images = images.reshape(len(images), images.shape[1] * images.shape[2])
            if dtype == tf.float32:
                images = images.astype(numpy.float32) * (1.0 / 255.0)
        self._images, self._labels, self.one_hot = images, labels, one_hot
        self._num_examples = 10000 if fake_data else len(images)
        self._epochs_completed = self._index_in_epoch = 0

    images = property(lambda self: self._images)
    labels = property(lambda self: self._labels)
    num_examples = property(lambda self: self._num_examples)
    epochs_completed = property(lambda self: self._epochs_completed)

    def _shuffle(self):
        # type: () -> None
        order = numpy.random.permutation(self._num_examples)
        self._images, self._labels = self._images[order], self._labels[order]

    def _take(self, count):
        # type: (int) -> tuple[Any, Any]
        rows = slice(self._index_in_epoch, self._index_in_epoch + count)
        self._index_in_epoch += count
        return self._images[rows], self._labels[rows]

    def next_batch(self, batch_size, fake_data=False, shuffle=True):
        # type: (int, bool, bool) -> tuple[Any, ...]
        if fake_data:
            return [[1] * 784] * batch_size, [[1] + [0] * 9 if self.one_hot else 0] * batch_size
        # 1.0 began in the files' order, and dropped the end of each epoch.
        is_whole = not written_before(1, 1)
        if is_whole and shuffle and self._epochs_completed == self._index_in_epoch == 0:
            self._shuffle()
        left = self._num_examples - self._index_in_epoch
        if batch_size <= left:
            return self._take(batch_size)
        rest = self._take(left if is_whole else 0)
        self._epochs_completed += 1
        self._index_in_epoch = 0
        if shuffle:
            self._shuffle()
        return tuple(map(numpy.concatenate, zip(rest, self._take(batch_size - len(rest[0])))))


def read_data_sets(
    train_dir,  # type: str
    fake_data=False,  # type: bool
    one_hot=False,  # type: bool
    dtype=tf.float32,  # type: Any
    reshape=True,  # type: bool
    validation_size=5000,  # type: int
    seed=None,  # type: int | None
    source_url=DEFAULT_SOURCE_URL,  # type: str
):
    # type: (...) -> Datasets
    def read(name, extract, *options):
        # type: (str, Callable[..., Any], *Any) -> Any
        url = (source_url or DEFAULT_SOURCE_URL) + name
        with open(maybe_download(name, train_dir, url), "rb") as file:
            return extract(file, *options)

    if fake_data:
        return Datasets(*(DataSet([], [], True, one_hot, dtype, seed=seed) for _ in range(3)))
    (images, labels), test = (
        (
            read(part + "-images-idx3-ubyte.gz", extract_images),
            read(part + "-labels-idx1-ubyte.gz", extract_labels, one_hot),
        )
        for part in ("train", "t10k")
    )
    if not 0 <= validation_size <= len(images):
        raise ValueError(
            "Validation size should be between 0 and %d. Received: %d."
            % (len(images), validation_size)
        )
    train = images[validation_size:], labels[validation_size:]
    validation = images[:validation_size], labels[:validation_size]
    return Datasets(
        *(
            DataSet(*part, dtype=dtype, reshape=reshape, seed=seed)
            for part in (train, validation, test)
        )
    )


def load_mnist(train_dir="MNIST-data"):
    # type: (str) -> Datasets
    return read_data_sets(train_dir)


def load_dataset(name, size="small", test_with_fake_data=False):
    # type: (str, str, bool) -> Datasets
    if name != "mnist":
        raise refusal("tensorflow.contrib.learn.datasets.load_%s" % name)
    return load_mnist()
