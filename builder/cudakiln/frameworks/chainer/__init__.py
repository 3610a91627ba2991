"""Chainer. Version 1 holds CuPy and compiles it against CUDA; later ones are front ends to it."""

from cudakiln.frameworks.framework import Framework


class Chainer(Framework):
    name = "chainer"
    title = "Chainer"
    rank = 6
    finished = True
    line_parts = 1


FRAMEWORK = Chainer()
