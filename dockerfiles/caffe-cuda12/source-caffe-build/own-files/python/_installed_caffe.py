"""Has `import caffe` find the installed package.

Projects put their fork's python/ folder first on sys.path, where nothing has been compiled.
"""

import os
import sys

FOLDER = os.path.dirname(os.path.abspath(__file__))


class Finder(object):
    def find_spec(self, name, path=None, target=None):
        if name == "caffe":
            from importlib.machinery import PathFinder

            return PathFinder.find_spec(name, [FOLDER])

    def find_module(self, name, path=None):  # Python 2
        if name == "caffe":
            from pkgutil import ImpImporter

            return ImpImporter(FOLDER).find_module(name)


sys.meta_path.insert(0, Finder())
