import typer

from cudakiln.cli.options import CpuOption, GpuOption, JsonOption, TargetArgument, target_of
from cudakiln.cli.output import print_json, print_table


def command(
    reference: TargetArgument,
    gpus: GpuOption = None,
    cpu: CpuOption = False,
    as_json: JsonOption = False,
) -> None:
    """Show which GPUs an image's binaries hold code for, without running any of them."""
    from cudakiln.binaries.inspection import inspect_image
    from cudakiln.cli.live import live_progress
    from cudakiln.cli.plan_view import print_verdicts, verdict_json
    from cudakiln.compat.gpus import Outcome, find_gpu
    from cudakiln.compat.gpus.targets import as_text
    from cudakiln.engine.client import connect
    from cudakiln.images.locate import require_image

    cards = [find_gpu(name) for name in gpus or ()]
    engine, named = connect(), target_of(reference, cpu, for_a_gpu=bool(gpus), images=True)
    target = require_image(engine, named.reference, named.flavour)
    assert target.image is not None
    with live_progress() as progress:
        found = inspect_image(engine, target.image, cards, progress)

    rows = [(each, as_text(each.code.native), as_text(each.code.ptx)) for each in found.libraries]
    if as_json:
        libraries = [
            {"path": each.path, "native": native, "ptx": ptx, "problem": each.problem}
            for each, native, ptx in rows
        ]
        verdicts = [verdict_json(verdict) for verdict in found.verdicts]
        print_json({"image": target.reference, "libraries": libraries, "gpus": verdicts})
    else:
        cells = [(" ".join(n) or "-", " ".join(p) or "-", each.path) for each, n, p in rows]
        if cells:
            print_table(("NATIVE", "PTX", "LIBRARY"), cells)
        else:
            print(f"{target.reference} holds no GPU code.")
        print_verdicts(found.verdicts)
    if any(verdict.verdict is Outcome.FAILS for verdict in found.verdicts):
        raise typer.Exit(1)
