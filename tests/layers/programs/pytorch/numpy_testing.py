# written_for: 0.3-1.2
"""What SciPy 1.0 imports of NumPy, where the project's pin outlives its NumPy."""

from numpy.testing.decorators import setastest

print(setastest(False)(lambda: None).__test__)
