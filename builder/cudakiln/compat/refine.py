"""The second pass of planning: what the locked packages change in a plan.

The first pass knows only the frameworks, since the packages resolve against its Python, its OS and
its date. This one is pure too. The locker stores its result, and then pins the CUDA packages that
the result asks for. Only an nvcc before CUDA 11 changes the OS, so that the packages resolve again.
"""

from collections.abc import Sequence
from dataclasses import replace

from cudakiln.compat.gpus.choose import aimed_at
from cudakiln.compat.gpus.mends import installed_plan
from cudakiln.compat.reasons import nvcc_reason
from cudakiln.compat.request import Pins
from cudakiln.compat.supply import added_nvcc, architectures, supply_for
from cudakiln.compat.system_needs import system_needs_of
from cudakiln.frameworks import build_of
from cudakiln.model.lock import Lock
from cudakiln.model.plan import Base, Nvcc, Plan
from cudakiln.model.versions import join


def refined_plan(lock: Lock, extensions: Sequence[str] = ()) -> Plan:
    """The lock's plan, with the mends that its pins meet and the nvcc that its packages need.

    `extensions` are those of its packages that are known to add kernels to a framework.
    """
    plan = installed_plan(lock)
    if not plan.cuda or plan.nvcc or plan.base is Base.IMAGE:  # a named image may have its own
        return plan
    built = [package.name for package in lock.python_packages if not package.is_wheel]
    built += (project.name for project in lock.projects)
    requiring = [name for name in built if system_needs_of(name).nvcc == "required"]
    using = [name for name in built if name in extensions or system_needs_of(name).nvcc]
    if not using:
        return plan
    why = (
        f"{join(requiring)} cannot be built without it"
        if requiring
        else f"{join(using)} would have no GPU code without it"
    )
    if nvcc := added_nvcc(plan.cuda):
        return _with_nvcc(plan, nvcc, why)
    if extensions and (moved := _on_nvidias_packages(plan)):
        return _with_nvcc(moved, Nvcc.NVIDIA, why)
    warning = f"Set `nvcc: true`: {why}. For CUDA {plan.cuda}, it takes NVIDIA's own packages."
    return replace(plan, warnings=(*plan.warnings, warning))


def _on_nvidias_packages(plan: Plan) -> Plan | None:
    builds = [build_of(choice) for choice in plan.frameworks]
    supply = supply_for(builds, Pins(cuda=plan.cuda, nvcc=True))
    if supply is None:
        return None
    start = f"CUDA {plan.cuda}:"  # its last sentence names the earlier base
    reasons = (
        f"{reason.rpartition('. ')[0]}." if reason.startswith(start) else reason
        for reason in plan.reasons
    )
    return replace(plan, base=supply.base, cudnn=supply.cudnn, reasons=tuple(reasons))


def _with_nvcc(plan: Plan, nvcc: Nvcc, why: str) -> Plan:
    plan = replace(plan, nvcc=nvcc)
    targets = architectures(plan, [build_of(choice) for choice in plan.frameworks])
    plan = replace(plan, architectures=targets, reasons=(*plan.reasons, nvcc_reason(plan, why)))
    return aimed_at(plan, plan.gpus)
