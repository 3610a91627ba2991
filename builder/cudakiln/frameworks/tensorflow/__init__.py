"""TensorFlow: on a base's CUDA up to 2.14, and on NVIDIA's wheels from 2.15."""

from cudakiln.frameworks.framework import Framework
from cudakiln.frameworks.lookup import build_of
from cudakiln.frameworks.model import TOP, Brings, Build, GpuErrors, Needs, OwnIndex
from cudakiln.model.plan import Plan
from cudakiln.model.versions import major

# PyPI has only placeholders of these names, such as 0.0.1.dev4, which fail to install.
_NVIDIAS = (
    *("nvidia-tensorflow", "nvidia-tensorboard", "nvidia-horovod", "nvidia-dali-nvtf-plugin"),
    *("nvidia-dali-cuda110", "nvidia-dali-cuda120"),
)


class TensorFlow(Framework):
    name = "tensorflow"
    title = "TensorFlow"
    rank = 1
    aliases = "tf|tensorflow-(gpu|cpu)"
    index = OwnIndex(
        "https://developer.download.nvidia.com/compute/redist", _NVIDIAS, TOP, maker="NVIDIA"
    )
    unlisted_cuda = "same major"
    # From the tensorflow-gpu 1.x wheels, and those of 2.1.0 to 2.22.0.
    kernel_libraries = r"/(_pywrap_tensorflow[^/]*|libtensorflow[^/]*)$"
    # From tensorflow/tensorflow#41892, #17445 and #41401.
    gpu_errors = GpuErrors(
        no_code="device kernel image is invalid",
        old_card="Ignoring visible gpu device",
        old_driver="cudaGetDevice() failed. Status: "
        "CUDA driver version is insufficient for CUDA runtime version",
    )
    needs_avx_from = "1.6"

    def requirement(self, build: Build, plan: Plan) -> str:
        if _borrows_cuda(build, plan):
            return build.requirement.replace("[and-cuda]", "")
        return build.requirement

    def computed_needs(self, build: Build, plan: Plan) -> Needs:
        caps = tuple(f"{project}>=0.1" for project in _NVIDIAS)
        if build.cuda and _borrows_cuda(build, plan):
            return Needs(pip=(f"nvidia-cuda-nvcc-cu{major(build.cuda)}",), caps=caps)  # XLA's ptxas
        return Needs(caps=caps)


def _borrows_cuda(build: Build, plan: Plan) -> bool:
    """Whether another framework pulls in NVIDIA's wheels, whose pins the extra would clash with."""
    sharing = [choice for choice in plan.frameworks if build_of(choice).brings is Brings.WHEELS]
    return build.brings is Brings.WHEELS and len(sharing) > 1


FRAMEWORK = TensorFlow()
