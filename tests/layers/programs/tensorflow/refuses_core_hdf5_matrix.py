# written_for: 1.9-1.15
import tempfile

import h5py
from tensorflow.keras.utils import HDF5Matrix

path = tempfile.mkdtemp() + "/data.h5"
with h5py.File(path, "w") as file:
    file["rows"] = [[1, 2], [3, 4]]
print(HDF5Matrix(path, "rows").shape)
