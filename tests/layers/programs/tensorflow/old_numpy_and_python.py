# written_for: 1.0-1.12
"""What any old code asks of NumPy and Python. It needs no framework."""

import base64
import collections
import fractions
import inspect
import json
import pickle
import random
import time

import numpy as np

print([kind.__name__ for kind in (np.float, np.int, np.object, np.complex, np.float_, np.int0)])
print(np.zeros(2, np.bool).dtype, np.zeros(2, np.long).dtype, np.NaN, np.Inf, np.NINF)
print(np.asscalar(np.array([3])), np.alen([1, 2]), np.alen(np.array(3)), np.rank([[1]]))
print(int(np.product([2, 3])), bool(np.alltrue([1, 0])), float(np.round_(2.5)), np.math.sqrt(4))
print(np.asfarray([1]).dtype, np.msort([[2], [1]]).tolist(), np.in1d([[1, 2]], [2]).tolist())
print(np.linspace(0, 1, 3.9).tolist(), np.logspace(0, 1, num=2.0).tolist())

ragged = [[1, 2], [3]]
print(np.array(ragged).dtype, np.asarray(ragged).shape, np.shape(ragged))
print(np.array([1, 2], copy=False).tolist(), np.vstack(row for row in ([1], [2])).tolist())
try:
    np.array(ragged, dtype="float32")
except ValueError:
    print("still an error with a dtype")
np.save("ragged.npy", ragged)
np.savez("ragged.npz", rows=ragged)
print(np.load("ragged.npy").tolist(), np.load("ragged.npz")["rows"].tolist())
try:
    np.load("ragged.npy", allow_pickle=False)
except ValueError:
    print("still an error where pickles are forbidden")
print(pickle.loads(pickle.dumps(np.array))([1]).tolist())

starred = {"__name__": "__main__"}
exec("from numpy import *", starred)
print([name for name in ("NaN", "product", "max", "bool", "float", "zeros") if name in starred])

print(isinstance({}, collections.Mapping), isinstance([], collections.Iterable), time.clock() > 0)
print(fractions.gcd(12, -8), base64.decodestring(base64.encodestring(b"a")).decode())
print(inspect.getargspec(lambda a, b=1, **c: 0), json.loads("[1]", encoding="utf-8"))
print(sorted(random.sample({1: 0, 2: 0}.keys(), 2)))
