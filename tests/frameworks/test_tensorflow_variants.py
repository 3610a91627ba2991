"""NVIDIA's TensorFlow 1.15 and conda-forge's 2.19.

NVIDIA's index cannot be reached here. The one below is a stand-in, with made-up wheels.
"""

import re
from datetime import date
from urllib.parse import quote

import pytest
from rattler import BuildString, PackageRecord

from cudakiln.compat.gpus import find_gpu, judge, with_way_out
from cudakiln.compat.planner import make_plan
from cudakiln.compat.spec import recipe_from_specs
from cudakiln.errors import BadInput, OutOfReach
from cudakiln.fetch.cache import Cache
from cudakiln.frameworks import needs_of
from cudakiln.lock.conda import match_spec
from cudakiln.lock.indexes import reachable_plan
from cudakiln.lock.pypi.demands import requirements, rules_for
from cudakiln.lock.pypi.finder import PackageFinder
from cudakiln.lock.pypi.resolve import Unresolvable, resolve
from cudakiln.lock.pypi.target import TargetPython
from cudakiln.model.plan import Flavour
from cudakiln.recipe.load import parse_recipe
from support.hosts import Recorder, settings_in
from support.repositories import infer
from support.server import serve, sha256, wheel_file

NVIDIAS, CONDAS = "1.15.5+nv23.03", "2.19.1+conda"
TAG = "cp38-cp38-linux_x86_64"
UPSTREAM = "https://developer.download.nvidia.com/compute/redist"
STAND_INS = [
    ("nvidia_tensorflow", "1.15.5+nv23.02", []),
    ("nvidia_tensorflow", NVIDIAS, ["nvidia-dali-nvtf-plugin", "gast==0.3.3", "tensorboard"]),
    ("nvidia_dali_nvtf_plugin", "1.23.0+nv23.03", []),
]


def plan_of(version, flavour=Flavour.CUDA):
    return make_plan(recipe_from_specs([f"tensorflow=={version}"]), flavour)


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setattr("cudakiln.fetch.http.PAUSES", ())
    with serve() as site:
        site.wheel("gast", "0.3.3", "2020-01-01")
        site.wheel("tensorboard", "1.15.0", "2019-10-01")
        site.wheel("wants-stock", "1", "2020-01-01", requires=["tensorflow>=1.15"])
        for placeholder in ("nvidia-tensorflow", "nvidia-dali-nvtf-plugin"):
            site.wheel(placeholder, "0.0.1.dev5", "2021-04-01")
        for name, version, requires in STAND_INS:
            file, content = wheel_file(name, version, requires, TAG)
            folder = name.replace("_", "-")
            link = (
                f'<a href="{UPSTREAM}/{folder}/{quote(file)}#sha256={sha256(content)}">{file}</a>'
            )
            site.files[f"/redist/{folder}/{file}"] = content
            page = f"/redist/{folder}/"
            site.files[page] = site.files.get(page, b"") + link.encode()
        yield site


def cache_at(site, folder, index="redist"):
    mirrors = {"pypi": f"{site.url}/simple", "tensorflow": f"{site.url}/{index}"}
    return Cache(settings_in(folder, mirrors=mirrors))


def lock(cache, plan, texts):
    needs, roots = needs_of(plan), requirements(texts)
    target = TargetPython("3.8.0", "2.36")
    finder = PackageFinder(cache, target, date(2023, 5, 27), Recorder(), origins=needs.origins)
    return {p.name: p for p in resolve(finder, rules_for(needs, ()), roots).closure(roots)}


@pytest.mark.parametrize("flavour", Flavour)
def test_nvidias_wheels_come_from_its_index_and_the_rest_from_pypi(stand_in, tmp_path, flavour):
    plan = plan_of(NVIDIAS, flavour)
    locked = lock(cache_at(stand_in, tmp_path), plan, [*needs_of(plan).pip, "wants-stock"])
    assert {name: (p.version, p.origin) for name, p in locked.items()} == {
        "nvidia-tensorflow": ("1.15.5+nv23.3", "tensorflow/top"),
        "nvidia-dali-nvtf-plugin": ("1.23.0+nv23.3", "tensorflow/top"),
        "gast": ("0.3.3", "pypi"),
        "tensorboard": ("1.15.0", "pypi"),
        "wants-stock": ("1", "pypi"),
    }
    wheel = locked["nvidia-tensorflow"]
    fetched = cache_at(stand_in, tmp_path / "colleague").get(wheel, Recorder())
    assert sha256(fetched.read_bytes()) == wheel.sha256


def test_without_the_index_nothing_stands_in(stand_in, tmp_path):
    recipe = recipe_from_specs([f"tensorflow=={NVIDIAS}"])
    index = cache_at(stand_in, tmp_path, "elsewhere").index
    told = r"(?s)NVIDIA's own index.*holds nvidia-tensorflow/.*CUDAKILN_MIRROR_TENSORFLOW"
    with pytest.raises(OutOfReach, match=told):
        reachable_plan(recipe, make_plan(recipe), None, index, Recorder())


@pytest.mark.parametrize("name", ["nvidia-tensorflow", "nvidia-dali-nvtf-plugin"])
def test_pypis_placeholder_is_not_taken_beside_a_stock_release(stand_in, tmp_path, name):
    with pytest.raises(Unresolvable, match=name):
        lock(cache_at(stand_in, tmp_path), plan_of("2.4"), [name])


@pytest.mark.parametrize(
    ("version", "card", "verdict"),
    [
        (NVIDIAS, "4090", "runs"),
        (NVIDIAS, "H100", "runs"),
        (NVIDIAS, "5090", "unsafe"),
        (CONDAS, "5090", "unsafe"),  # until its binaries have been read
        (CONDAS, "K80", "fails"),
        ("2.22", "5090", "unsafe"),
    ],
)
def test_verdicts(version, card, verdict):
    assert judge(plan_of(version), find_gpu(card)).verdict == verdict


@pytest.mark.parametrize(
    ("stock", "card", "offered"),
    [("1.8", "H100", NVIDIAS), ("1.15", "5090", CONDAS), ("2.22", "5090", CONDAS)],
)
def test_a_verdict_offers_a_line_and_a_command_that_work(stock, card, offered):
    plan = plan_of(stock)
    told = " ".join(with_way_out(judge(plan, find_gpu(card)), plan).reasons)
    ((line, spec),) = re.findall(
        r"rite `(tensorflow: \S+)` under `frameworks`, and see `cudakiln plan (.*?)`", told
    )
    for recipe in (parse_recipe(f"frameworks:\n  {line}\n", "r"), recipe_from_specs([spec])):
        assert make_plan(recipe).frameworks[0].full_version == offered


@pytest.mark.parametrize(
    ("build", "taken"),
    [
        ("cuda128py311h0000000_204", True),
        ("cuda128py311h0000000_200", False),  # from before it had code for Blackwell
        ("cuda129py311h0000000_202", False),  # reported broken
        ("cpu_py311h6ac8430_4", False),
    ],
)
def test_only_conda_forges_builds_for_blackwell_are_taken(build, taken):
    (spec,) = needs_of(plan_of(CONDAS)).conda
    record = PackageRecord(
        "tensorflow", "2.19.1", BuildString(build), int(build.split("_")[-1]), "linux-64"
    )
    assert match_spec(spec).matches(record) is taken


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": f"nvidia-pyindex\nnvidia-tensorflow[horovod]=={NVIDIAS}"},
        {"requirements.txt": "nvidia-tensorflow==1.15.5+nv23.3\nnvidia-cublas-cu12==12.1.0.26"},
        {"requirements.txt": "nvidia-tensorflow"},
        {"requirements.txt": "tensorflow-gpu==1.15.5\nnvidia-tensorflow==1.15.5"},
        {"requirements.txt": "-c pins\ntensorflow", "pins": f"tensorflow=={NVIDIAS}"},
        {"Dockerfile": f"RUN pip install tensorflow=={NVIDIAS}"},
        {"README.md": f"Tested with TensorFlow {NVIDIAS}.", "a.py": "import tensorflow"},
    ],
)
@pytest.mark.parametrize("gpus", [(), ("4090",)])
def test_init_takes_it_where_the_project_does(tmp_path, files, gpus):
    found = infer(tmp_path, files, gpus)
    assert (found.recipe["frameworks"], found.pip) == ({"tensorflow": NVIDIAS}, [])


def test_init_never_takes_it_unasked(tmp_path):
    found = infer(tmp_path, {"requirements.txt": "tensorflow-gpu==1.15.5"}, ["H100"])
    assert found.proposal.plan.frameworks[0].variant is None


def test_a_release_that_a_variant_lacks_is_refused():
    with pytest.raises(BadInput, match=re.escape(f"Try {NVIDIAS}")):
        plan_of("1.14+nv23.03")


def test_under_pip_it_is_sent_to_frameworks():
    with pytest.raises(BadInput, match="Name it under `frameworks`"):
        parse_recipe(f"frameworks: [tensorflow]\npip: [tensorflow=={NVIDIAS}]\n", "r")
