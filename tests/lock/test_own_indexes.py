"""PyTorch's and JAX's own indexes, which cannot be reached here: stand-ins in their shapes."""

import json
from datetime import date
from urllib.parse import quote

import pytest

from cudakiln.compat.planner import make_plan
from cudakiln.compat.spec import recipe_from_specs
from cudakiln.errors import OutOfReach
from cudakiln.fetch.cache import Cache
from cudakiln.frameworks import needs_of
from cudakiln.lock.indexes import reachable_plan
from cudakiln.lock.pypi.demands import requirements, rules_for
from cudakiln.lock.pypi.finder import PackageFinder
from cudakiln.lock.pypi.resolve import Unresolvable, resolve
from cudakiln.lock.pypi.target import TargetPython
from cudakiln.model.lock import Package
from cudakiln.model.plan import Flavour
from cudakiln.model.recipe import Recipe
from support.cli import cudakiln
from support.hosts import Recorder, settings_in
from support.server import NO_SUCH_KEY, Answer, closed_port, serve, sha256, wheel_file

TAG = "cp38-cp38-linux_x86_64"
WHEELS = dict(
    wheel_file(name, version, requires, TAG)
    for name, version, requires in [
        ("torch", "1.9.1+cu111", ["numpy"]),
        ("torchvision", "0.10.1+cu111", ["torch==1.9.1"]),
        ("torchvision", "0.11.0+cu111", ["torch==1.10.0"]),
    ]
)


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr("cudakiln.fetch.http.PAUSES", ())
    with serve() as site:
        site.wheel("numpy", "1", "2019-01-01")
        site.files |= {f"/torch/cu111/{name}": content for name, content in WHEELS.items()}
        yield site


def cache_at(site, folder):
    mirrors = {"pypi": "simple", "pytorch": "torch", "jax": "jax"}
    return Cache(settings_in(folder, mirrors={k: f"{site.url}/{v}" for k, v in mirrors.items()}))


def lock(cache, spec, *more, cuda=None):
    needs = needs_of(make_plan(recipe_from_specs([spec], cuda)))
    finder = PackageFinder(
        cache, TargetPython("3.8.0", "2.36"), date.max, Recorder(), origins=needs.origins
    )
    roots = requirements(needs.pip + more)
    return resolve(finder, rules_for(needs, ()), roots).closure(roots)


def page(links):
    anchors = "".join(f'<a href="{href}">{text}</a><br/>\n' for href, text in links)
    return f"<!DOCTYPE html>\n<html><body>{anchors}</body></html>".encode()


def project_pages(site, prefix):
    """Upstream's pages, as a mirror copies them."""
    for project in ("torch", "torchvision"):
        site.files[f"/torch/cu111/{project}/"] = page(
            (f"{prefix}{quote(name)}#sha256={sha256(content)}", name)
            for name, content in WHEELS.items()
            if name.startswith(f"{project}-")
        )


def folder_listing(site):
    """nginx's, which shortens the names and has no hashes."""
    site.files["/torch/cu111/"] = page(
        [("../", "../"), *((quote(n), f"{n[:20]}..&gt;") for n in WHEELS)]
    )


def one_page_in_a_bucket(site):
    other = wheel_file("torch", "1.9.1+rocm4.2", tag=TAG)[0]
    paths = [*(f"cu111/{quote(name)}" for name in WHEELS), f"rocm4.2/{quote(other)}"]
    site.files["/torch/torch_stable.html"] = page((path, path) for path in paths)
    site.types["/torch/torch_stable.html"], site.missing = "binary/octet-stream", NO_SUCH_KEY


MIRRORS = {
    "absolute": lambda site: project_pages(site, "https://download.pytorch.org/whl/cu111/"),
    "another host": lambda site: project_pages(site, "https://download-r2.pytorch.org/whl/cu111/"),
    "from the top": lambda site: project_pages(site, "/whl/cu111/"),
    "rewritten": lambda site: project_pages(site, "/torch/cu111/"),
    "flat": folder_listing,
    "one page": one_page_in_a_bucket,
}


@pytest.mark.parametrize("kind", MIRRORS)
def test_every_file_comes_from_the_pytorch_mirror(site, tmp_path, kind):
    MIRRORS[kind](site)
    cache = cache_at(site, tmp_path)
    _, torch, vision = lock(cache, "torch==1.9.1+cu111", "torchvision")
    assert (torch.origin, vision.version) == ("pytorch/cu111", "0.10.1+cu111")
    colleague = cache_at(site, tmp_path / "colleague")
    assert colleague.get(torch, Recorder()).read_bytes() == WHEELS[torch.file]
    with pytest.raises(Unresolvable, match="pytorch index has no `torchaudio` in cu111"):
        lock(cache, "torch==1.9.1+cu111", "torchaudio")


def test_of_two_old_wheels_with_one_name_the_folders_is_taken(site, tmp_path):
    name = "torch-1.1.0-cp37-cp37m-linux_x86_64.whl"
    links = [(f"/whl/cu100/{name}", name), (f"/whl/{name}", name)]
    site.files["/torch/cu100/torch/"] = page(links)
    (file,) = cache_at(site, tmp_path).index.files("pytorch/cu100", "torch")
    assert file.link.url == f"{site.url}/torch/cu100/{name}"


@pytest.mark.parametrize("way", ["link", "redirect"])
def test_packages_only_holds_wherever_the_mirror_points(site, tmp_path, monkeypatch, way):
    # Should the guard fail, the request ends at a proxy on loopback.
    monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{closed_port()}")
    name = next(iter(WHEELS))
    project_pages(site, "https://files.invalid/" if way == "link" else "/whl/cu111/")
    site.redirects[f"/torch/cu111/{name}"] = f"https://download.pytorch.org/whl/cu111/{name}"
    package = Package("torch", "1.9.1+cu111", "pytorch/cu111", name, sha256(WHEELS[name]))
    with pytest.raises(OutOfReach, match=r"(?s)not contacted while.*CUDAKILN_MIRROR_PYTORCH"):
        cache_at(site, tmp_path).get(package, Recorder())


def publish_jaxlib(site, *versions):
    """Google's one page: absolute links, no hashes, and a folder in each link's text."""
    wheels = dict(wheel_file(name, v, tag=TAG) for v in versions for name in ("jaxlib", "jax_cuda"))
    site.files |= {f"/jax/cuda/{name}": content for name, content in wheels.items()}
    top = "https://storage.googleapis.com/jax-releases"
    site.files["/jax/jax_cuda_releases.html"] = page(
        (f"{top}/cuda/{n}", f"cuda/{n}") for n in wheels
    )


def test_old_jax_takes_its_jaxlib_from_the_mirror(site, tmp_path):
    wanted = "0.4.13+cuda11.cudnn86"
    site.wheel("jax", "0.4.13", requires=[f'jaxlib=={wanted}; extra == "cuda11_pip"'])
    publish_jaxlib(site, wanted, "0.4.13+cuda12.cudnn89")
    locked = lock(cache_at(site, tmp_path), "jax==0.4.13")
    assert [package.file for package in locked[1:]] == [f"jaxlib-{wanted}-{TAG}.whl"]


def test_jax_0_4_12_gets_the_jaxlib_that_exists_and_not_the_one_it_asks_for(site, tmp_path):
    parts = ["cublas", "cuda-cupti", "cuda-nvcc", "cuda-runtime", "cudnn", "cufft", "cusolver"]
    nvidias = [f"nvidia-{part}-cu12" for part in (*parts, "cusparse")]
    extra = [
        f'{each}; extra == "cuda12_pip"' for each in ("jaxlib==0.4.12+cuda12.cudnn88", *nvidias)
    ]
    site.wheel("jax", "0.4.12", requires=extra)
    for name in nvidias:
        site.wheel(name, "8.9")
    publish_jaxlib(site, "0.4.12+cuda11.cudnn86", "0.4.12+cuda12.cudnn89")
    locked = {p.name: p.version for p in lock(cache_at(site, tmp_path), "jax==0.4.12", cuda="12.0")}
    assert set(locked) == {"jax", "jaxlib", *nvidias}
    assert locked["jaxlib"] == "0.4.12+cuda12.cudnn89"


def settled(cache, version, flavour, name="pytorch", earlier=None, **more):
    recipe, progress = Recipe("x", {name: version}, **more), Recorder()
    plan = reachable_plan(recipe, make_plan(recipe, flavour), earlier, cache.index, progress)
    return plan, " ".join(progress.warnings + progress.notes)


LIKE_PYPIS = [("1.9.1+cpu", Flavour.CPU), ("1.13.1+cu117", Flavour.CUDA)]


@pytest.mark.parametrize(("version", "flavour"), LIKE_PYPIS)
def test_pypis_build_stands_in_for_the_cpu_or_the_same_cuda(site, tmp_path, version, flavour):
    folder, (name, _) = version.partition("+")[2], wheel_file("torch", version)
    site.missing = Answer(403)
    fallen, said = settled(cache_at(site, tmp_path), version, flavour)
    assert needs_of(fallen).origins == {}
    assert "403" in said and "Taking PyPI's PyTorch" in said
    with pytest.raises(OutOfReach, match="label of torchtext"):
        settled(cache_at(site, tmp_path), version, flavour, pip=(f"torchtext==1+{folder}",))
    add_on = (f"torchvision==1+{folder}",)
    assert settled(cache_at(site, tmp_path), version, flavour, pip=add_on)[0] == fallen

    site.files[f"/torch/{folder}/torch/"] = page([(quote(name), name)])
    own, said = settled(cache_at(site, tmp_path), version, flavour)
    assert (needs_of(own).origins["torch"], said) == (f"pytorch/{folder}", "")
    for earlier in (fallen, own):  # locking again moves neither way
        kept, _ = settled(cache_at(site, tmp_path), version, flavour, earlier=earlier)
        assert kept.frameworks == earlier.frameworks


@pytest.mark.parametrize(
    ("name", "version", "flavour", "words"),
    [
        ("pytorch", "1.9.1+cu111", Flavour.CUDA, "is for CUDA 10.2, not 11.1"),
        ("pytorch", "0.4.1", Flavour.CPU, "PyPI has no PyTorch 0.4.1"),
        ("jax", "0.4.13", Flavour.CUDA, "PyPI has no JAX 0.4.13 for CUDA"),
    ],
)
def test_no_other_build_stands_in(site, tmp_path, name, version, flavour, words):
    for cache in (cache_at(site, tmp_path), Cache(settings_in(tmp_path))):  # empty; ruled out
        with pytest.raises(OutOfReach, match=f"{words}.*CUDAKILN_MIRROR_{name.upper()}"):
            settled(cache, version, flavour, name)


def test_the_command_refuses_before_it_downloads_anything(tmp_path):
    (recipe := tmp_path / "r.yaml").write_text("frameworks: {pytorch: 1.9.1+cu111}\n")
    done = cudakiln("lock", recipe, env={"XDG_CACHE_HOME": tmp_path})
    assert (done.status, "own index is out of reach" in done.stderr) == (3, True)
    assert not recipe.with_suffix(".lock").exists()
    assert not (tmp_path / "cudakiln/index").exists()


@pytest.mark.catalog
def test_the_fallback_is_locked_from_the_real_pypi(engine, tmp_path):
    (recipe := tmp_path / "r.yaml").write_text("frameworks: {pytorch: 1.9.1+cpu}\n")
    env = {"CUDAKILN_MIRROR_PYTORCH": f"http://127.0.0.1:{closed_port()}"}
    assert "Taking PyPI's PyTorch 1.9.1" in cudakiln("lock", recipe, "--cpu", env=env).ok().stderr
    locked = json.loads(recipe.with_suffix(".lock").read_text())["flavours"]["cpu"]["frameworks"]
    assert ("torch", "1.9.1", "pypi") in [(p["name"], p["version"], p["origin"]) for p in locked]
