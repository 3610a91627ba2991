"""Lasagne, a front end to Theano: its one release, with patches, and its last commit."""

from pathlib import Path

from cudakiln.frameworks.framework import Framework
from cudakiln.frameworks.gather import read_patches
from cudakiln.frameworks.model import Build, Needs
from cudakiln.model.plan import Plan
from cudakiln.model.recipe import Source
from cudakiln.model.versions import Span

PATCHED_FOR = Span.parse("0.9-")  # Theano 0.9 dropped tensor.signal.downsample
# The last commit of master, as Spack's py-lasagne pins it. It has what our patches do, so they
# are only for the 0.1 that it is installed over.
MASTER = Source(
    name="lasagne",
    url="https://github.com/Lasagne/Lasagne",
    commit="5d3c63cb315c50b1cbd27a6bc8664b406f34dd99",
    otherwise="Lasagne 0.1, which lacks the layers added since, such as BatchNormLayer",
)


class Lasagne(Framework):
    name = "lasagne"
    title = "Lasagne"
    rank = 5
    finished = True
    in_git = "0.2.dev1"

    def computed_needs(self, build: Build, plan: Plan) -> Needs:
        theano = plan.framework("theano")
        is_patched = theano and theano.version in PATCHED_FOR
        return Needs(
            sources=(MASTER,) if build.release.version == self.in_git else (),
            patches=read_patches(Path(__file__).parent / "patches") if is_patched else (),
        )


FRAMEWORK = Lasagne()
