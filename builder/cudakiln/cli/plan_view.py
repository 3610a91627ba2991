"""How a plan and its verdicts are shown, by every command that shows one."""

import shutil
import sys
import textwrap
from collections.abc import Sequence

from cudakiln.cli.output import print_warning
from cudakiln.compat.gpus import Verdict, is_untested
from cudakiln.model.plan import Plan
from cudakiln.recipe.evidence import Evidence

_WIDEST = 100


def plan_json(plan: Plan, verdicts: Sequence[Verdict] = ()) -> dict[str, object]:
    return {
        "name": plan.name,
        "frameworks": {choice.name: choice.full_version for choice in plan.frameworks},
        "written_for": plan.written_for,
        "python": plan.python,
        "cuda": plan.cuda,
        "cudnn": plan.cudnn,
        "min_driver": plan.min_driver,
        "architectures": list(plan.architectures),
        "untested": is_untested(plan),
        "reasons": list(plan.reasons),
        "warnings": list(plan.warnings),
        "gpus": [verdict_json(verdict) for verdict in verdicts],
    }


def verdict_json(verdict: Verdict) -> dict[str, object]:
    return {
        "name": verdict.name,
        "compute_capability": verdict.compute_capability,
        "verdict": verdict.verdict.value,
        "untested": verdict.untested,
        "reasons": list(verdict.reasons),
    }


def seen_text(plan: Plan, evidence: Evidence) -> str:
    return f"{evidence}; untested on a GPU" if is_untested(plan) else str(evidence)


def print_plan(
    plan: Plan, verdicts: Sequence[Verdict] = (), evidence: Evidence | None = None
) -> None:
    facts = {
        "Frameworks": plan.frameworks_text,
        "Written for": ", ".join(map(" ".join, plan.written_for.items())),
        "Python": plan.python,
        "CUDA": plan.cuda or "none",
        "cuDNN": plan.cudnn,
        "Driver": plan.min_driver and f"{plan.min_driver} or later",
        "nvcc targets": " ".join(plan.architectures),
        "Seen": seen_text(plan, evidence) if evidence else "untested on a GPU" * is_untested(plan),
    }
    print(plan.name)
    for label, value in facts.items():
        if value:
            print(f"  {label:<14}{value}")
    print("\nWhy")
    _print_reasons(plan.reasons)
    print_verdicts(verdicts)
    sys.stdout.flush()
    for warning in plan.warnings:
        print_warning(warning)


def print_verdicts(verdicts: Sequence[Verdict]) -> None:
    for verdict in verdicts:
        print(
            f"\n{verdict.name} (compute capability {verdict.compute_capability}): {verdict.label}"
        )
        _print_reasons(verdict.reasons)


def _print_reasons(reasons: Sequence[str]) -> None:
    """Prints the reasons, wrapped only on a terminal, so that in a pipe each is one line."""
    width = min(shutil.get_terminal_size().columns, _WIDEST) if sys.stdout.isatty() else sys.maxsize
    wrapper = textwrap.TextWrapper(
        width, "  - ", "    ", break_long_words=False, break_on_hyphens=False
    )
    for reason in reasons:
        print(wrapper.fill(reason))
