"""Which file a compiled add-on becomes, and how it is to be built.

The makers' indexes, GitHub and PyPI are stand-ins on loopback, in the shapes of the real pages.
A setup.py is described by this machine's Python, which has no PyTorch, as the sandbox's has none.
"""

import json
import subprocess
import sys
from dataclasses import dataclass, replace
from urllib.parse import quote

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from cudakiln import frameworks
from cudakiln.compat.addons import addon, all_addons
from cudakiln.compat.planner import make_plan
from cudakiln.errors import BadInput, OutOfReach
from cudakiln.fetch.cache import Cache
from cudakiln.guest import describe
from cudakiln.lock.addon_builds import addon_builds, report, with_gpu_code
from cudakiln.lock.addons import Addons
from cudakiln.lock.projects import read_projects
from cudakiln.lock.pypi import demands
from cudakiln.lock.pypi.addon_finder import AddonFinder
from cudakiln.lock.pypi.resolve import resolve
from cudakiln.lock.pypi.source_metadata import source_metadata
from cudakiln.lock.pypi.target import TargetPython
from cudakiln.model.addon import AddonBuild
from cudakiln.model.plan import Flavour
from cudakiln.model.recipe import Recipe
from cudakiln.model.versions import Span
from support.hosts import Recorder, settings_in
from support.projects import archive_of, commit_all, write_files
from support.server import NO_SUCH_KEY, serve, wheel_file

CPU, CUDA = Flavour.CPU, Flavour.CUDA
TAG = "cp38-cp38-linux_x86_64"
MAKERS = ("pyg", "openmmlab", "detectron2", "pytorch3d", "pytorch")
SETUP = """
import torch
from setuptools import setup
from torch.utils.cpp_extension import CUDA_HOME, CppExtension, CUDAExtension
{choice}
setup(name={name!r}, install_requires={requires!r}, ext_modules=[kind("ops", ["ops.cpp"])])
"""
EITHER = "kind = CUDAExtension if torch.cuda.is_available() and CUDA_HOME else CppExtension"


def setup_py(name, requires=(), choice=EITHER):
    return {"setup.py": SETUP.format(name=name, requires=list(requires), choice=choice)}


class HostSandbox:
    def describe(self, label, source, whole=False):
        found = subprocess.check_output([sys.executable, describe.__file__, source])
        return source_metadata(label, json.loads(found))


@dataclass
class Locked:
    files: dict
    origins: dict
    projects: list
    builds: dict
    with_kernels: list
    left_out: set
    said: str


class World:
    def __init__(self, site, folder):
        self.site, self.folder = site, folder

    def sdist(self, name, version, day="2019-01-01"):
        archive = archive_of(setup_py(name), f"{name}-{version}")
        self.site.publish(name, f"{name}-{version}.tar.gz", archive, day)

    def page(self, path, folder, name, *versions, requires=()):
        """A page of bare links, with no hashes and no dates."""
        links = []
        for version in versions:
            file, content = wheel_file(name, version, requires, TAG)
            self.site.files[f"/{folder}/{file}"] = content
            links.append(f'<a href="/{quote(folder)}/{quote(file)}">{file}</a><br>')
        self.site.files[f"/{path}"] = "\n".join(links).encode()

    def repository(self, path, *refs):
        folder = write_files(self.folder / "github" / path, setup_py(path.partition("/")[2]))
        commit_all(folder)
        for ref in refs:
            subprocess.run(["git", "tag", ref], cwd=folder, check=True)

    def lock(self, version, *pip, flavour=CUDA, framework="pytorch", mirrors=MAKERS):
        recipe = Recipe("r", {framework: version}, pip=pip, file=self.folder / "r.yaml")
        plan = replace(make_plan(recipe, flavour), python="3.8")
        addresses = {name: f"{self.site.url}/{name}" for name in mirrors}
        addresses |= {"pypi": f"{self.site.url}/simple"}
        addresses |= {"github": (self.folder / "github").as_uri()} if mirrors else {}
        cache = Cache(settings_in(self.folder, mirrors=addresses, packages_only=True))
        said, sandbox = Recorder(), HostSandbox()
        target = TargetPython("3.8.0", "2.36")
        finder = AddonFinder(cache, target, plan.as_of, said, sandbox, plan=plan)
        addons = Addons(recipe, None, finder, lambda r: read_projects(r, None, cache, sandbox))
        own = read_projects(recipe, None, cache, sandbox)
        needs, provided = frameworks.needs_of(plan), {"torch": plan.frameworks[0].version}
        while True:
            local = [project.name for project in own]
            chosen, projects = addons.choose(own, local)
            rules = demands.rules_for(needs, demands.own_requirements(chosen), local)
            rules = addons.passing_over(replace(rules, provided=provided))
            roots = demands.roots_of(chosen, needs, projects, rules).extras
            packages = resolve(finder, rules, roots).closure(roots)
            if not addons.take_up(packages, projects):
                break
        builds = addon_builds(plan, packages, projects)
        report(finder, packages, builds)
        return Locked(
            {package.name: package.file for package in packages},
            {package.name: package.origin for package in packages},
            [project.entry for project in projects],
            {build.name: build for build in builds},
            with_gpu_code(plan, builds, projects),
            addons.left_out,
            "\n".join(said.warnings + said.notes),
        )


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.setattr("cudakiln.fetch.http.PAUSES", ())
    with serve() as site:
        for name in ("pip", "torchvision", "typeguard"):
            site.wheel(name, "1", "2019-01-01")
        for version in ("9.0", "10.0"):
            site.wheel("pillow", version, "2019-01-01")
        yield World(site, tmp_path)


def test_the_tables_are_sound():
    for row in all_addons():
        assert row.source and (row.pypi != "nothing" or row.repository), row.name
        assert not row.index or row.index.partition("/")[0] in frameworks.own_indexes()
        for specifier in (*row.releases.values(), *row.requires, row.compiled):
            SpecifierSet(specifier)
        for text in (*row.tools, *(each for listed in row.requires.values() for each in listed)):
            Requirement(text)
        for release in frameworks.framework(row.framework).releases:
            for table in (row.releases, row.revisions):
                assert sum(release.version in Span.parse(span) for span in table) <= 1, row.name


def test_an_add_on_is_known_in_any_spelling():
    names = ("Torch_Scatter", "spconv_cu102", "torch-scatter-cu102", "numpy")
    assert [a and a.name for a in map(addon, names)] == ["torch-scatter", "spconv", None, None]


@pytest.mark.parametrize(
    ("name", "version", "flavour", "origin"),
    [
        ("torch-scatter", "1.13.1", CUDA, "pyg/torch-1.13.0+cu117.html"),
        ("pyg-lib", "1.13.1", CPU, "pyg/torch-1.13.0+cpu.html"),
        ("mmcv-full", "1.10.1+cu113", CUDA, "openmmlab/cu113/torch1.10.0/index.html"),
        ("detectron2", "1.9.1+cu111", CUDA, "detectron2/cu111/torch1.9/index.html"),
        ("pytorch3d", "1.13.1", CUDA, "pytorch3d/py38_cu117_pyt1131/download.html"),
    ],
)
def test_the_makers_wheel_for_the_stack_is_taken(world, tmp_path, name, version, flavour, origin):
    world.sdist(name, "2.1.0")
    world.page(origin, "wheels", name, "2.1.0")
    locked = world.lock(version, name, flavour=flavour)
    assert locked.origins[name] == origin and locked.files[name].endswith(f"{TAG}.whl")
    assert not (locked.builds or locked.projects or locked.said)


def test_a_wheel_has_its_releases_date_and_outranks_a_newer_sdist(world):
    for version, day in {
        "2.0.9": "2021-10-22",
        "2.1.0": "2022-11-22",
        "2.1.1": "2023-03-13",
    }.items():
        world.sdist("torch-scatter", version, day)
    world.page("pyg/torch-1.13.0+cu117.html", "w", "torch-scatter", "2.0.9+pt113", "2.1.1+pt113")
    assert "2.0.9+pt113" in world.lock("1.13.1", "torch-scatter").files["torch-scatter"]
    assert list(world.lock("1.13.1", "torch-scatter==2.1.0").builds) == ["torch-scatter"]


def test_the_label_of_another_build_is_dropped(world):
    world.page("pyg/torch-1.13.0+cu117.html", "w", "torch-scatter", "2.0.9+pt113cu117")
    locked = world.lock("1.13.1", "torch_scatter==2.0.9+pt18cu111")
    assert "+pt113cu117" in locked.files["torch-scatter"] and "+pt18cu111" in locked.said


@pytest.mark.parametrize("mirrors", [MAKERS, ()])
def test_without_a_wheel_the_sdist_is_built(world, mirrors):
    world.sdist("mmcv-full", "1.7.1")
    world.site.missing = NO_SUCH_KEY
    locked = world.lock("1.13.1", "mmcv-full", mirrors=mirrors)
    assert locked.builds["mmcv-full"].env == {"MMCV_WITH_OPS": "1"}
    assert locked.with_kernels == ["mmcv-full"] and locked.origins["mmcv-full"] == "pypi"
    assert ("CUDAKILN_MIRROR_OPENMMLAB" in locked.said) == (not mirrors)


def test_mmcv_is_an_add_on_only_from_2(world):
    world.sdist("mmcv", "1.7.1")
    world.sdist("mmcv", "2.1.0")
    assert [list(world.lock("1.13.1", pin).builds) for pin in ("mmcv<2", "mmcv")] == [[], ["mmcv"]]


def test_an_old_cpu_wheel_that_refuses_pypis_pytorch_is_passed_over(world):
    world.sdist("torch-scatter", "2.0.5")
    world.page("pyg/torch-1.5.0+cpu.html", "w", "torch-scatter", "2.0.5")
    edits = world.lock("1.5.1", "torch-scatter", flavour=CPU).builds["torch-scatter"].edits
    assert [file for file, _, _ in edits] == ["torch_scatter/__init__.py", "setup.py"]


def test_the_release_for_the_framework_comes_first_and_another_is_warned_of(world):
    for version in ("0.12.1", "0.13.0", "0.14.0"):
        world.site.wheel("tensorflow-addons", version, "2019-01-01")
    locked = world.lock("2.5", "tensorflow-addons", framework="tensorflow")
    assert "-0.13.0-" in locked.files["tensorflow-addons"] and not locked.said
    pinned = world.lock("2.5", "tensorflow-addons==0.14.0", framework="tensorflow")
    assert "0.14.0 was not made for TensorFlow 2.5" in pinned.said


def test_a_wheel_that_does_not_name_its_framework_is_held_to_it(world):
    world.site.wheel("torchaudio", "2.11.0", "2019-01-01")
    with pytest.raises(BadInput, match=r"torch>=2\.11"):
        world.lock("1.13.1", "torchaudio")


def test_pypis_xformers_serves_only_pypis_pytorch(world):
    world.site.wheel("xformers", "0.0.23", "2019-01-01", tag=TAG)
    world.page("pytorch/cu118/xformers/", "pytorch/cu118", "xformers", "0.0.23+cu118")
    origins = [world.lock(v, "xformers").origins["xformers"] for v in ("2.1.1", "2.1.1+cu118")]
    assert origins == ["pypi", "pytorch/cu118"]
    del world.site.files["/pytorch/cu118/xformers/"]
    world.sdist("xformers", "0.0.23")
    assert list(world.lock("2.1.1+cu118", "xformers").builds) == ["xformers"]


@pytest.mark.parametrize(
    ("entry", "version", "flavour", "name"),
    [
        ("spconv", "1.13.1", CUDA, "spconv-cu117"),
        ("spconv==2.1.21", "1.13.1", CUDA, "spconv-cu113"),
        ("spconv-cu113", "1.13.1", CUDA, "spconv-cu113"),
        ("spconv-cu102", "1.13.1", CUDA, "spconv-cu117"),
        ("spconv-cu117", "1.13.1", CPU, "spconv"),
    ],
)
def test_spconv_is_named_for_the_cuda(world, entry, version, flavour, name):
    for each in ("spconv", "spconv-cu102", "spconv-cu117"):
        world.site.wheel(each, "2.2.6", "2019-01-01")
    world.site.wheel("spconv-cu113", "2.1.21", "2019-01-01")
    assert list(world.lock(version, entry, flavour=flavour).files) == [name]


def test_a_cuda_with_no_spconv_is_refused(world):
    with pytest.raises(BadInput, match=r"no build for CUDA 10\.1"):
        world.lock("1.4.0", "spconv")


@pytest.mark.parametrize(
    ("entry", "ref"),
    [("detectron2", "v0.6"), ("detectron2==0.5", "v0.5"), ("detectron2==0.4.1", "v0.4.1")],
)
def test_one_that_no_index_has_is_cloned(world, entry, ref):
    world.repository("facebookresearch/detectron2", ref)
    locked = world.lock("1.9.1", entry)
    assert locked.projects == [f"git+https://github.com/facebookresearch/detectron2@{ref}"]
    assert "torchvision" in locked.files and "-9.0-" in locked.files["pillow"]


@pytest.mark.parametrize("entry", ["apex", "apex==0.9.10dev", "trainer"])
@pytest.mark.parametrize("flavour", Flavour)
def test_apex_is_never_pypis_and_has_kernels_only_with_cuda(world, entry, flavour):
    world.site.wheel("apex", "0.9.10.dev0", "2013-01-01")
    world.site.wheel("trainer", "1", "2019-01-01", requires=["apex"])
    world.repository("NVIDIA/apex", "22.04-dev")
    locked = world.lock("1.9.1", entry, flavour=flavour)
    assert locked.projects == ["git+https://github.com/NVIDIA/apex@22.04-dev"]
    assert ("--cuda_ext" in locked.builds["apex"].options) == (flavour is CUDA)
    assert not any("/simple/apex" in path for path, _ in world.site.requests)


def test_the_recipes_own_copy_outranks_the_makers_and_is_built_their_way(world, tmp_path):
    write_files(tmp_path / "fork", setup_py("apex"))
    locked = world.lock("1.9.1", "apex", "./fork")
    assert locked.projects == ["./fork"] and locked.builds["apex"].options


def test_what_cannot_be_had_is_said(world):
    with pytest.raises(OutOfReach, match="MIRROR_DETECTRON2 or CUDAKILN_MIRROR_GITHUB"):
        world.lock("1.9.1", "detectron2", mirrors=())
    with pytest.raises(BadInput, match="apex is built on PyTorch"):
        world.lock("2.5", "apex", framework="tensorflow")
    with pytest.raises(BadInput, match=r"knows no `detectron2` for PyTorch 1\.1"):
        world.lock("1.1", "detectron2")


@pytest.mark.parametrize("entry", ["flash-attn", "model", "./ops"])
def test_what_has_no_cpu_build_is_left_out_of_that_flavour(world, tmp_path, entry):
    world.sdist("flash-attn", "1.0")
    world.site.wheel("model", "1", "2019-01-01", requires=["flash_attn"])
    write_files(tmp_path / "ops", setup_py("ops", choice="kind = CUDAExtension"))
    name = "ops" if entry == "./ops" else "flash-attn"
    locked = world.lock("1.13.1", entry, flavour=CPU)
    assert locked.left_out == {name} and f"leaves out {name}" in locked.said
    assert name not in locked.files and not locked.projects
    assert world.lock("1.13.1", entry).with_kernels == [name]


def test_an_extension_that_can_do_without_cuda_stays(world, tmp_path):
    write_files(tmp_path / "ops", setup_py("ops"))
    assert world.lock("1.13.1", "./ops", flavour=CPU).projects == ["./ops"]


@pytest.mark.parametrize(
    "bad", [{"apt": ("-o",)}, {"env": {"A=b\nRUN x": ""}}, {"edits": (("../x", "", ""),)}]
)
def test_a_locks_words_are_checked(bad):
    with pytest.raises(ValueError, match="cannot stand in a lock"):
        AddonBuild("ops", **bad)
