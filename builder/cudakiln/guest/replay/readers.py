"""Opens a file that a program wrote, as arrays by name. A file's start tells its format."""

import importlib
import numbers
import pickle
import zipfile

from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any, Iterator  # noqa: F401

_DEPTH = 12  # of containers in containers. A pickled graph goes on far beyond its weights


def read_arrays(path, frameworks):
    # type: (str, list[Any]) -> dict[str, Any] | None
    """None for a file of no known format. `frameworks` are replay.py modules, which go first."""
    with open(path, "rb") as file:
        start = file.read(32)
    readers = [each.read for each in frameworks if hasattr(each, "read")]
    for read in readers + [_read]:  # noqa: RUF005
        content = read(path, start)
        if content is not None:
            return dict(_arrays_in(content, (), ()))
    return None


def _read(path, start):
    # type: (str, bytes) -> Any
    numpy = importlib.import_module("numpy")
    if start.startswith(b"\x93NUMPY") or (start.startswith(b"PK") and _is_npz(path)):
        try:
            content = numpy.load(path, allow_pickle=True)
        except TypeError:  # before NumPy 1.10
            content = numpy.load(path)
        return dict(content) if start.startswith(b"PK") else content
    if start.startswith(b"\x89HDF"):
        return _hdf5(path)
    if start.startswith(b"MATLAB"):
        return importlib.import_module("scipy.io").loadmat(path)
    if start.startswith(b"\x80") or path.endswith((".pkl", ".pickle", ".p", ".save")):
        return _pickles(path)
    return None


def _is_npz(path):
    # type: (str) -> bool
    with zipfile.ZipFile(path) as archive:
        return all(name.endswith(".npy") for name in archive.namelist())


def _hdf5(path):
    # type: (str) -> dict[str, Any]
    h5py, found = importlib.import_module("h5py"), {}

    def visit(name, item):
        # type: (str, Any) -> None
        if isinstance(item, h5py.Dataset):
            found[name] = item[()]

    with h5py.File(path, "r") as file:
        file.visititems(visit)
    return found


def _pickles(path):
    # type: (str) -> Any
    """A file may hold several, one after another."""
    found = []
    with open(path, "rb") as file:
        while file.read(1):
            file.seek(-1, 1)
            found.append(pickle.load(file))
    return found[0] if len(found) == 1 else found


def _arrays_in(value, name, around):
    # type: (Any, tuple[str, ...], tuple[int, ...]) -> Iterator[tuple[str, Any]]
    """`around` has the ids of the containers that lead to the value."""
    array = _as_array(value)
    if array is not None:
        yield "/".join(name), array
    elif len(around) < _DEPTH and id(value) not in around:
        for key, item in _parts(value):
            for found in _arrays_in(item, name + (str(key),), around + (id(value),)):  # noqa: RUF005
                yield found


def _as_array(value):
    # type: (Any) -> Any
    numpy = importlib.import_module("numpy")
    if isinstance(value, type):
        return None
    if hasattr(value, "get_value") and hasattr(value, "container"):  # a shared variable
        value = value.get_value()
    elif hasattr(value, "numpy") and hasattr(value, "cpu"):  # a tensor
        value = (value.detach() if hasattr(value, "detach") else value).cpu().numpy()
    is_list = isinstance(value, (list, tuple)) and all(isinstance(v, numbers.Number) for v in value)
    if is_list or isinstance(value, (numbers.Number, numpy.ndarray, numpy.generic)):
        array = numpy.asarray(value)
        return array if array.dtype.kind in "biufc" else None
    return None


def _parts(value):
    # type: (Any) -> Any
    if isinstance(value, type) or type(value).__name__ in ("module", "function"):
        return ()
    if getattr(getattr(value, "dtype", None), "names", None):
        return [(name, value[name]) for name in value.dtype.names]
    if getattr(getattr(value, "dtype", None), "kind", "") == "O":
        return enumerate(value.ravel()) if value.ndim else _parts(value.item())
    if hasattr(value, "state_dict"):
        value = value.state_dict()
    if isinstance(value, dict):
        return value.items()
    if isinstance(value, (list, tuple)):
        return enumerate(value)
    return getattr(value, "__dict__", {}).items()
