"""What can be seen of Chainer on a CuPy with no GPU. It prints each thing that does not fit.

It imports both, looks up each name of CuPy's that Chainer's source uses, holds its calls to cuDNN
against their signatures, and compiles its literal elementwise kernels for Hopper.
"""
# ruff: noqa: T201, UP031

import ast
import functools
import inspect
import re
import warnings
from pathlib import Path

with warnings.catch_warnings():
    warnings.simplefilter("error", UserWarning)
    import chainer
import cupy
import cupyx
from cupy.cuda import compiler

assert chainer.cuda.available and chainer.cuda.cudnn_enabled, chainer.cuda._resolution_error
ROOTS = {"cupy": cupy, "cupyx": cupyx, "cudnn": cupy.cudnn, "libcudnn": cupy.cuda.cudnn, "xp": cupy}
ROOTS["cuda"] = cupy.cuda
OWN = re.compile(r"^(?:chainer\.)?(?:backends\.)?cuda\.|^(?:self|device)\.(?=xp\.)")
TYPES = {"I": "int", "P": "long long", "S": "int"}
counts = {"names": 0, "calls": 0, "kernels": 0}


def dotted(node):
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else "?"


def look_up(node):
    is_backend = file.endswith("backends/cuda.py")  # only there is `cuda` CuPy's own
    root, *rest = (dotted(node) if is_backend else OWN.sub("", dotted(node))).split(".")
    return functools.reduce(getattr, rest, ROOTS[root]) if root in ROOTS and rest else None


def check_call(call):
    function = look_up(call.func)
    is_plain = all(key.arg for key in call.keywords) and ast.Starred not in map(type, call.args)
    if getattr(function, "__module__", "") == "cupy.cudnn" and is_plain:
        # Cython puts the signature in the first line of the documentation.
        line = (function.__doc__ or "").partition("\n")[0]
        found = re.match(r"\w+\((.*)\)", line)
        if found and not inspect.isclass(function):
            parts = [re.sub(r"^[\w. ]+ (?=\w)", "", each) for each in found[1].split(", ")]
            parts = [re.sub("=.*", "=None", each) for each in parts]
            inspect.signature(eval("lambda {}: 0".format(", ".join(parts)))).bind(
                *call.args, **{key.arg: None for key in call.keywords}
            )
            counts["calls"] += 1


def declaration(parameter, body):
    if not parameter.raw:
        return f"{parameter.ctype}& {parameter.name}"
    index = re.search(rf"\b{parameter.name}\[(\w+)\]", body)
    axes = index and re.search(rf"\b{index[1]}\[\] *= *\{{(.*?)\}}", body, re.DOTALL)
    return "CArray<%s, %d> %s" % (
        parameter.ctype,
        axes[1].count(",") + 1 if axes else 1,
        parameter.name,
    )


def kernel_of(call):
    """The kernel's body in a function that declares its parameters, as floats unless they count."""
    try:
        arguments = [ast.literal_eval(each) for each in call.args]
        options = {key.arg: ast.literal_eval(key.value) for key in call.keywords}
    except ValueError:
        return None
    kernel = cupy.ElementwiseKernel(*arguments, **options)
    parameters = kernel.in_params + kernel.out_params
    open_types = {each.ctype for each in parameters if not each.dtype}
    types = dict(TYPES, T="long long") if "raw T ptrs" in str(arguments[:2]) else TYPES
    lines = ["typedef {} {};".format(types.get(each, "float"), each) for each in open_types]
    declared = (declaration(each, kernel.operation) for each in parameters)
    head = "__device__ void body(ptrdiff_t i, CIndexer<1> _ind, {})".format(", ".join(declared))
    body = "{{ {}; do {{ {}; }} while (0); }}".format(
        options.get("loop_prep", ""), kernel.operation
    )
    return "\n".join([*lines, kernel.preamble, head, body])


kernels = {}
for file in map(str, Path(chainer.__file__).parent.rglob("*.py")):
    tree = ast.parse(Path(file).read_bytes())
    for node in ast.walk(tree):
        try:
            if isinstance(node, ast.Attribute):
                counts["names"] += look_up(node) is not None
            elif isinstance(node, ast.Call) and dotted(node.func) == "cuda.elementwise":
                kernels["%s:%d" % (file, node.lineno)] = kernel_of(node)
            elif isinstance(node, ast.Call):
                check_call(node)
        except (AttributeError, TypeError, ValueError) as error:
            print("{}: {}".format(file.partition("/chainer/")[2], error))

include = str(Path(cupy.__file__).parent / "_core/include")
options = ("-I" + include, f"-I{include}/cupy/_cuda/cuda-11", "-std=c++11")
headers = "".join(f'#include "cupy/{each}.cuh"\n' for each in ("complex", "carray", "atomics"))
bodies = [
    '#line 1 "%s"\nnamespace n%d {\n%s\n}' % (place, number, text)
    for number, (place, text) in enumerate(kernels.items())
    if text
]
program = compiler._NVRTCProgram(headers + "\n".join(bodies), "kernels.cu", method="ptx")
program.compile((*options, "-arch=sm_90"))
counts["kernels"] = len(bodies)
print("checked {names} names, {calls} calls and {kernels} kernels".format(**counts))
