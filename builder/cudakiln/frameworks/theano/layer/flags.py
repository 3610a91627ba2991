"""Old settings, from THEANO_FLAGS or a theanorc, in the terms of the gpuarray back end."""

import pkgutil
import sys

from cudakiln.guest.layer.callers import TYPE_CHECKING, is_old

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

NO_GPU = "there is no GPU, or this is the image's CPU flavour"
_RENAMED = {
    "dnn.conv.workmem": ("dnn.conv.algo_fwd",),
    "dnn.conv.workmem_bwd": ("dnn.conv.algo_bwd_data", "dnn.conv.algo_bwd_filter"),
    "dnn.conv.algo_bwd": ("dnn.conv.algo_bwd_data", "dnn.conv.algo_bwd_filter"),
}
# Settings of the old back end's compiler and libraries. Code may still set and read them.
_MOOT_TEXTS = ("nvcc.flags", "nvcc.compiler_bindir", "nvcc.cudafe", "cublas.lib", "home")
_MOOT_SWITCHES = ("nvcc.fastmath", "pycuda.init", "enable_initial_driver_test", "experimental.mrg")

_asked = {}  # type: dict[str, str]  # the device, as THEANO_FLAGS or an old theanorc gave it


def has_back_end():
    # type: () -> bool
    return pkgutil.find_loader("pygpu") is not None


def new_device(old):
    # type: (str) -> str
    return "cuda" + old[len("gpu") :]


def translate(written_for, parser):
    # type: (tuple[int, ...], Any) -> None
    """Runs when Theano has read its flags and files, and has not yet looked at any setting."""
    flags = parser.THEANO_FLAGS_DICT  # these win over the files

    def setting(name):
        # type: (str) -> str
        try:
            return str(parser.fetch_val_for_key(name))
        except KeyError:
            return ""

    if "device" in flags or setting("device").startswith("gpu"):
        _asked["device"] = setting("device")
    for name, without in (("device", "cpu"), ("init_gpu_device", "")):
        old = setting(name)
        if old.startswith("gpu") and has_back_end():
            flags[name] = new_device(old)
        elif old.startswith("gpu"):
            do_without(old, force=setting("force_device") in ("True", "true", "1"))
            flags[name] = without
    if "lib.cnmem" in flags:  # a theanorc's was sized for its author's card
        flags.setdefault("gpuarray.preallocate", flags["lib.cnmem"])
    for old, names in _RENAMED.items():
        if setting(old):
            for name in names:
                flags.setdefault(name, setting(old))
            flags[old] = ""

    kinds = [("lib.cnmem", parser.FloatParam(0))]
    kinds += [(name, parser.StrParam("")) for name in _MOOT_TEXTS]
    kinds += [(name, parser.BoolParam(False)) for name in _MOOT_SWITCHES]
    for name, kind in kinds:
        parser.AddConfigVar(name, "A setting of the old GPU back end.", kind, in_c_key=False)


def do_without(device, force):
    # type: (str, bool) -> None
    """Goes on with the CPU, as the old releases did where they found no nvcc."""
    if force:
        raise EnvironmentError("You forced the use of %s, but %s." % (device, NO_GPU))
    sys.stderr.write("Theano computes on the CPU, not on %s: %s.\n" % (device, NO_GPU))


def show_old_device(written_for, theano):
    # type: (tuple[int, ...], Any) -> None
    """Old code takes its GPU path where `config.device` starts with gpu."""
    parameter = vars(type(theano.config))["device"]
    real = theano.config.device
    shown = _asked.get("device") or real.replace("cuda", "gpu")
    if shown == real:
        return
    kind = type(parameter)

    def get(self, config, *arguments, **options):
        # type: (Any, Any, *Any, **Any) -> Any
        if config is not None and is_old(sys._getframe(1).f_globals):
            return shown
        return kind.__get__(self, config, *arguments, **options)

    parameter.__class__ = type(kind.__name__, (kind,), {"__get__": get})
