"""Caffe, compiled against conda-forge's libraries. Its CPU flavour can be conda-forge's build."""

from dataclasses import replace
from functools import cached_property

from cudakiln.frameworks.framework import Framework
from cudakiln.frameworks.model import Build, GpuErrors, Needs
from cudakiln.model.plan import Plan
from cudakiln.model.recipe import Binding, Source
from cudakiln.model.versions import series

# The address and hash are those in the recipe of conda-forge's caffe.
_UPSTREAM = Source(
    name="caffe",
    url="https://github.com/BVLC/caffe/archive/1.0.tar.gz",
    sha256="71d3c9eb8a183150f965a465824d01fe82826c22505f7aa314f700ace03fa77f",
    version="1.0",
    # caffe.io passes `as_grey`, which 0.16 dropped. Earlier 0.14s fail on NumPy 1.16.
    python=Binding("python", requires=("scikit-image>=0.14.5,<0.16", "scipy", "six")),
)
# The package leaves OpenCV's version open, though it links one. So that is named here, with what
# else it links, and it is installed without the IPython, pandas and the like that it also asks for.
_PREBUILT = {"3.7": "caffe 1.0 py37h3ef49ce_210"}
_LIBRARIES = (
    *("boost 1.72.*", "gflags 2.2.*", "glog 0.4.*", "leveldb", "lmdb", "snappy 1.1.*"),
    *("openblas", "libblas * *openblas"),
)
_FOR_PYTHON = {
    "2.7": ("libopencv 4.2.*", "hdf5 1.10.5.*", "protobuf 3.11.*"),
    "3.7": ("libopencv 4.3.*", "hdf5 1.10.6.*", "protobuf 3.12.*", "libgfortran-ng 7.*"),
}


class Caffe(Framework):
    name = "caffe"
    title = "Caffe"
    aliases = "pycaffe|caffe-(gpu|cpu)"
    finished = True
    estimates_older = False
    kernel_libraries = r"/libcaffe\.so[^/]*$"
    gpu_errors = GpuErrors(  # from memory
        no_code="Check failed: error == cudaSuccess (209 vs. 0)",
        old_driver="Check failed: error == cudaSuccess (35 vs. 0)",
    )

    def source(self, build: Build, plan: Plan) -> Source:
        options = {"CPU_ONLY": "OFF" if build.cuda else "ON"}
        source = replace(_UPSTREAM, cmake=options, files=self._build_files)
        prebuilt = _PREBUILT.get(series(plan.python))
        if build.cuda or not prebuilt:
            return source
        return replace(source, url=None, sha256=None, prebuilt=(prebuilt,))

    def computed_needs(self, build: Build, plan: Plan) -> Needs:
        return Needs(conda=_LIBRARIES + _FOR_PYTHON[series(plan.python)])

    @cached_property
    def _build_files(self) -> dict[str, str]:
        top = self.folder / "build_files"
        return {
            file.relative_to(top).as_posix().removesuffix(".in"): file.read_text(encoding="utf-8")
            for file in sorted(top.rglob("*.in"))
        }


FRAMEWORK = Caffe()
