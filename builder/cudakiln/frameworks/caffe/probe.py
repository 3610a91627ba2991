"""Caffe's probe. It also serves forks, which may be older than 1.0."""

from __future__ import absolute_import

import os
import tempfile

from cudakiln.guest.checks import tools
from cudakiln.guest.checks.framework import Framework
from cudakiln.guest.checks.lazy import Lazy
from cudakiln.guest.checks.model import TYPE_CHECKING, require

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401

    from cudakiln.guest.checks.reference import Array, Net  # noqa: F401

caffe = Lazy("caffe")

_MEAN_POOLING = "pooling_param { pool: AVE kernel_size: 2 stride: 2 }"
_SOLVER = 'net: "%s" base_lr: %r lr_policy: "fixed" solver_mode: %s snapshot_after_train: false\n'


def _input(name, shape):
    # type: (str, tuple[int, ...]) -> str
    return 'input: "%s" input_shape { %s }\n' % (name, " ".join("dim: %d" % n for n in shape))


def _layer(kind, bottoms, top, settings=""):
    # type: (str, str, str, str) -> str
    below = " ".join('bottom: "%s"' % name for name in bottoms.split())
    return 'layer { name: "%s" type: "%s" %s top: "%s" %s }\n' % (top, kind, below, top, settings)


def _convolution(bottom, top, filters):
    # type: (str, str, Array) -> str
    sizes = "num_output: %d kernel_size: %d" % (len(filters), filters.shape[2])
    return _layer("Convolution", bottom, top, "convolution_param { %s bias_term: false }" % sizes)


def _product(bottom, top, matrix):
    # type: (str, str, Array) -> str
    settings = "inner_product_param { num_output: %d bias_term: false }" % matrix.shape[1]
    return _layer("InnerProduct", bottom, top, settings)


def _file(text):
    # type: (str) -> Any
    """Caffe reads its definitions only from files."""
    file = tempfile.NamedTemporaryFile("w", suffix=".prototxt")  # noqa: SIM115
    file.write(text)
    file.flush()
    return file


def _mapped_files():
    # type: () -> str
    with open("/proc/self/maps") as maps:
        return maps.read()


class Probe(Framework):
    name = "caffe"
    # Parts of what conda-forge's OpenCV brings, which it never loads.
    optional_libraries = ((".*", "/opt/conda/lib/lib(Qt5WebEngine|Qt5EglF[Ss]|tbbbind).*"),)

    def environment(self):
        # type: () -> dict[str, str]
        return {"GLOG_minloglevel": "2"}

    def version(self):
        # type: () -> str
        return str(getattr(caffe, "__version__", "1.0.0"))  # forks from before 2016 have none

    def image_checks(self):
        # type: () -> list[tuple[str, Callable[[], str]]]
        own = [("command", self.check_command)] if self.facts.is_image else []
        return Framework.image_checks(self) + own

    def has_cuda_support(self):
        # type: () -> bool
        self.version()  # loads its libraries
        return "/libcudart" in _mapped_files()

    def check_cuda_build(self):
        # type: () -> str
        """Caffe cannot say which CUDA it was built for."""
        require("/libcublas" in _mapped_files(), "Caffe does not load cuBLAS")
        return "it loads CUDA's runtime and cuBLAS"

    def check_command(self):
        # type: () -> str
        definition = _input("x", (1, 4)) + _layer("TanH", "x", "y")
        with _file(definition) as model:
            command = ["caffe", "time", "-model", model.name, "-iterations", "1"]
            status, output = tools.attempt(command)
        require(status == 0, "`caffe time` failed:\n" + tools.first_errors(output))
        return "`caffe time` runs a net"

    def _set_mode(self):
        # type: () -> None
        (caffe.set_mode_gpu if self.on_gpu else caffe.set_mode_cpu)()

    def _fetch(self, blob):
        # type: (Any) -> Array
        """Caffe does not say where a blob is, but on the GPU it computes or aborts."""
        if self.on_gpu:
            opened = (os.path.realpath("/proc/self/fd/" + fd) for fd in os.listdir("/proc/self/fd"))
            has_gpu = any(path.startswith(("/dev/nvidia", "/dev/dxg")) for path in opened)
            self.require_device(has_gpu, "it has opened no GPU")
        return blob.data.copy()

    def _net(self, values, layer, weights=None):
        # type: (Array, str, Array) -> Any
        """A net of one layer, from x to y."""
        self._set_mode()
        with _file(_input("x", values.shape) + layer) as model:
            net = caffe.Net(model.name, caffe.TEST)
        net.blobs["x"].data[...] = values
        if weights is not None:
            net.params["y"][0].data[...] = weights
        return net

    def _forward(self, net, times=1):
        # type: (Any, int) -> Array
        for _ in range(times):
            net._forward(0, len(net.layers) - 1)  # `forward` would copy each result to the host
        return self._fetch(net.blobs["y"])

    def exp(self, values):
        # type: (Array) -> Array
        return self._forward(self._net(values, _layer("Exp", "x", "y")))

    def multiplier(self, left, right):
        # type: (Array, Array) -> Callable[[int], Array]
        net = self._net(left, _product("x", "y", right), right.T)
        return lambda times: self._forward(net, times)

    def convolve(self, images, filters):
        # type: (Array, Array) -> Array
        return self._forward(self._net(images, _convolution("x", "y", filters), filters))

    def train(self, net):
        # type: (Net) -> tuple[list[float], Array]
        first, second, dense = net.weights
        definition = (
            _input("images", net.images.shape)
            + _input("labels", net.labels.shape)
            + _convolution("images", "first", first)
            + _layer("TanH", "first", "hidden")
            + _convolution("hidden", "second", second)
            + _layer("Pooling", "second", "mean", _MEAN_POOLING)
            + _product("mean", "dense", dense)
            + _layer("SoftmaxWithLoss", "dense labels", "loss")
        )
        self._set_mode()
        mode = "GPU" if self.on_gpu else "CPU"
        with _file(definition) as model, _file(_SOLVER % (model.name, net.rate, mode)) as settings:
            solver = caffe.SGDSolver(settings.name)
        blobs, parameters = solver.net.blobs, solver.net.params
        blobs["images"].data[...], blobs["labels"].data[...] = net.images, net.labels
        for name, weights in (("first", first), ("second", second), ("dense", dense.T)):
            parameters[name][0].data[...] = weights
        losses = []
        for _ in range(net.steps):
            solver.step(1)
            losses.append(float(self._fetch(blobs["loss"])))
        return losses, self._fetch(parameters["first"][0])
