"""PyCUDA: built from source, and it runs nvcc for each kernel."""

from cudakiln.frameworks.framework import Framework


class PyCUDA(Framework):
    name = "pycuda"
    title = "PyCUDA"
    revision = 2
    rank = 8
    line_parts = 1


FRAMEWORK = PyCUDA()
