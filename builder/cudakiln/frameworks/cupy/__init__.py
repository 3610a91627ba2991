"""CuPy: one package for each CUDA from version 4, and built from source before."""

from cudakiln.frameworks.framework import Framework


class CuPy(Framework):
    name = "cupy"
    title = "CuPy"
    revision = 2
    rank = 7
    aliases = r"cupy-cuda(\d{2,3}|\d\dx)"
    line_parts = 1
    # A few routines beside kernels that are compiled at run time; from cupy-cuda110 7.8.0.
    optional_libraries = r"/(cupy|cupyx|cupy_backends)/"


FRAMEWORK = CuPy()
