"""Imports each dotted name in a JSON file, and prints a line of JSON before and after each.

The names are all of installed packages, and the project that uses them is not in the container.
A line before with none after tells which import crashed the interpreter.
"""

import ctypes
import json
import os
import sys
import traceback


def attempt(name):
    # type: (str) -> str
    """Why the name cannot be imported, or nothing."""
    module, _, last = name.rpartition(".")
    try:
        # Not from sys.modules, which the compatibility layer leaves to the framework's own code.
        found = __import__(module or last, fromlist=(last,) if module else ())
        if module and not (hasattr(found, last) or name in sys.modules):
            return "ImportError: cannot import name '%s' from '%s'" % (last, module)
    except BaseException as error:  # a package may even call sys.exit as it is imported
        traceback.print_exc()
        return "".join(traceback.format_exception_only(type(error), error)).strip()
    return ""


def main(listing, stub=None):
    # type: (str, str | None) -> None
    del sys.path[0]  # this file's folder
    results = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # packages print as they please
    if stub:
        ctypes.CDLL(stub)
    with open(listing) as file:
        names = json.load(file)
    for name in names:
        results.write(json.dumps({"name": name}) + "\n")
        results.flush()
        results.write(json.dumps({"name": name, "error": attempt(str(name))}) + "\n")
    results.flush()
    os._exit(0)  # some frameworks crash or hang as they shut down


if __name__ == "__main__":
    main(*sys.argv[1:])
