"""Pins that cannot be had, against an index on loopback."""

from datetime import date

import pytest

from cudakiln.errors import OutOfReach
from cudakiln.fetch.cache import Cache
from cudakiln.frameworks.model import Needs
from cudakiln.lock.pypi.demands import requirements, rules_for
from cudakiln.lock.pypi.finder import PackageFinder
from cudakiln.lock.pypi.repair import NeedsRepair, require_sound_entries
from cudakiln.lock.pypi.resolve import Unresolvable, resolve
from cudakiln.lock.pypi.target import TargetPython
from cudakiln.model.plan import Flavour
from cudakiln.recipe.load import load_recipe
from cudakiln.recipe.lockfile import current_lock
from support.cli import in_process
from support.hosts import Recorder, settings_in
from support.server import serve

DAY = "2019-01-01"


@pytest.fixture
def site():
    with serve() as site:
        site.wheel("pip", "20", DAY)
        for version in ("1.0", "1.2.3", "1.3.0", "2.0"):
            site.wheel("proto", version, DAY)
        yield site


@pytest.fixture
def repair(site, tmp_path):
    def run(*loose, own=(), planned=()):
        cache = Cache(settings_in(tmp_path, mirrors={"pypi": f"{site.url}/simple"}))
        finder = PackageFinder(cache, TargetPython("3.7.12", "2.36"), date(2019, 6, 1), Recorder())
        rules = rules_for(Needs(pip=planned), requirements(own + loose))
        try:
            require_sound_entries(loose, finder, rules, requirements(planned + own + loose))
        except NeedsRepair as needed:
            run.reasons = " ".join(each.reason for each in needed.repairs)
            changes = {each.entry: each.replacement for each in needed.repairs}
            after = requirements(filter(None, (changes.get(e, e) for e in own + loose)))
            resolve(finder, rules_for(Needs(pip=planned), after), requirements(planned) + after)
            return changes
        return {}

    return run


@pytest.mark.parametrize(
    ("entry", "taken"),
    [
        ("proto==1.2.9", "proto==1.2.3"),
        ("proto==1.1", "proto==1.2.3"),
        ("proto==1.3.0+cu101", "proto==1.3.0"),
        ("proto==1.3.0.dev20190101", "proto==1.3.0"),
        ("proto>=3", "proto==2.0"),
        ("proto==0.9.*", "proto==1.0"),
        ('Proto[fast]==9; os_name == "posix"', 'Proto[fast]==2.0; os_name == "posix"'),
    ],
)
def test_a_version_never_published_becomes_the_nearest(repair, entry, taken):
    assert repair(entry) == {entry: taken}
    assert "no such version" in repair.reasons


def test_what_works_or_does_not_apply_is_left_alone(repair):
    assert repair("proto==1.0", 'nonesuch==1; os_name == "nt"') == {}


def test_a_release_built_only_for_other_pythons_gives_way(site, repair):
    site.wheel("fast", "1.0", DAY, tag="cp36-cp36m-manylinux1_x86_64")
    site.publish("fast", "fast-1.0.tar.gz", b"never read", DAY)
    for version in ("1.1", "1.2"):
        site.wheel("fast", version, DAY, tag="cp37-cp37m-manylinux1_x86_64")
    assert repair("fast==1.0") == {"fast==1.0": "fast==1.1"}
    assert "no build for Python 3.7" in repair.reasons


def test_sources_that_cannot_be_read_give_way_to_one_that_can(site, repair):
    for version in "12345":  # with no sandbox, no sdist can be read
        site.publish("odd", f"odd-{version}.tar.gz", version.encode(), DAY)
    site.wheel("odd", "6", DAY)
    assert repair("odd==1") == {"odd==1": "odd==6"}


def test_a_nightly_becomes_the_release_that_suits_the_framework(site, repair):
    site.wheel("tensorflow", "1.13.1", DAY)
    site.wheel("tfp-nightly", "0.20.0.dev20230101", "2023-01-01")
    for version in ("0.5.0", "0.6.0", "0.7.0"):
        site.wheel("tensorflow-probability", version, DAY)
    planned = ("tensorflow==1.13.1",)
    for pin in ("tfp-nightly==0.7.0.dev20190301", "tensorflow-probability==0.7.0"):
        assert repair(pin, planned=planned) == {pin: "tensorflow-probability==0.6.0"}
    assert repair("tfp-nightly", planned=planned) == {"tfp-nightly": "tensorflow-probability"}


def publish_withdrawn(site):
    site.wheel("torch", "1.0.1", DAY)
    site.wheel("vision", "0.2.1", "2018-04-01", ["torch"], yanked=True)
    site.wheel("vision", "0.2.2", "2019-02-01", ["torch"], yanked=True)
    site.wheel("vision", "0.3.0", "2019-05-01", ["torch>=1.1"])


@pytest.mark.parametrize("entry", ["vision", "vision>=0.2", "vision==0.3.0", "vision==0.2.*"])
def test_a_withdrawn_release_is_taken_where_it_is_the_only_fit(site, repair, entry):
    publish_withdrawn(site)
    assert repair(entry, planned=("torch==1.0.1",)) == {entry: "vision==0.2.2"}
    assert "withdrawn" in repair.reasons


def test_the_users_conflict_is_told_with_the_withdrawn_releases(site, repair):
    publish_withdrawn(site)
    with pytest.raises(Unresolvable) as refusal:
        repair("proto==9", own=("vision",), planned=("torch==1.0.1",))
    assert "vision 0.3.0 asks for torch>=1.1" in str(refusal.value)
    assert "withdrawn (yanked) vision 0.2.1, 0.2.2" in str(refusal.value)


def test_the_package_that_is_fought_over_gives_way_unless_it_is_the_users(site, repair):
    site.wheel("app", "1", DAY, ["proto"])
    site.wheel("app", "2", DAY, ["proto<2"])
    assert repair("app==2", "proto==2.0") == {"proto==2.0": "proto==1.3.0"}
    assert "app 2 asks for proto<2" in repair.reasons
    assert repair("app==2", own=("proto==2.0",)) == {"app==2": "app==1"}


def test_the_odd_one_out_gives_way_and_not_the_many(site, repair):
    many = [f"lib{n}" for n in range(4)]
    for name in many:
        site.wheel(name, "1", DAY, ["proto"])
        site.wheel(name, "2", DAY, ["proto>=2"])
    site.wheel("odd", "1", DAY, ["proto<2"])
    site.wheel("odd", "2", DAY, ["proto"])
    assert repair(*(f"{name}==2" for name in many), "odd==1", "proto==2.0") == {"odd==1": "odd==2"}


def test_a_conflict_further_down_is_traced_to_its_entry(site, repair):
    site.wheel("app", "1", DAY, ["middle"])
    site.wheel("app", "2", DAY)
    site.wheel("middle", "1", DAY, ["gone"])
    assert repair("app==1", "proto==1.0") == {"app==1": "app==2"}


def test_what_has_no_usable_release_is_left_out(site, repair):
    site.wheel("modern", "1", DAY, **{"requires-python": ">=3.9"})
    site.wheel("broken", "1", DAY, ["gone"])
    entries = ("nonesuch==1", "modern", "broken==1")
    assert repair(*entries, "proto==1.0") == dict.fromkeys(entries)


def test_nothing_is_left_out_for_the_sake_of_a_users_pin(site, repair):
    site.wheel("app", "1", DAY, ["proto<2"])
    with pytest.raises(Unresolvable, match="app 1 asks for proto<2"):
        repair("app==1", own=("proto==2.0",))


def test_nothing_is_left_out_where_the_mirror_is_at_fault(site, repair):
    site.files.clear()
    with pytest.raises(OutOfReach, match="not even `pip`"):
        repair("proto==1.0")


def test_a_long_freeze_changes_in_its_bad_pins_alone(site, repair):
    for n in range(60):
        site.wheel(f"p{n}", "1", DAY)
        site.wheel(f"p{n}", "2", DAY, [f"p{n + 1}<2"] if n % 10 == 0 else [])
    changes = repair(*(f"p{n}==2" for n in range(60)))
    assert changes == {f"p{n}==2": f"p{n}==1" for n in range(1, 60, 10)}


@pytest.fixture
def command(site, tmp_path):
    """Runs a command in a Chainer project whose pin of proto was never published."""
    for name, version in {"chainer": "7.8.1", "setuptools": "51", "wheel": "1"}.items():
        site.wheel(name, version, DAY)
    (tmp_path / "requirements.txt").write_text("chainer==7.8.1\nproto==1.2.9\n")

    def run(*arguments):
        env = {"CUDAKILN_MIRROR_PYPI": f"{site.url}/simple"}
        return in_process(*arguments, env=env, cwd=tmp_path)

    run("init", ".", "--output", "r.yaml").ok()
    return run


@pytest.mark.network
def test_inits_pin_is_repaired_unasked_and_the_users_only_on_request(command, tmp_path):
    recipe = tmp_path / "r.yaml"
    written = recipe.read_text()
    recipe.write_text(written.replace("1.2.9", "1.2.8"))
    refusal = command("lock", "r.yaml", "--cpu")
    assert refusal.status == 2
    assert "`cudakiln lock r.yaml --cpu --repair`" in refusal.stderr
    assert recipe.read_text() == written.replace("1.2.9", "1.2.8")
    assert not (tmp_path / "r.lock").exists()
    told = command("lock", "r.yaml", "--cpu", "--repair").ok().stderr
    assert "Took proto==1.2.3 for proto==1.2.8" in told

    recipe.write_text(written)
    command("lock", "r.yaml", "--cpu").ok()
    lock = current_lock(load_recipe(str(recipe)), Flavour.CPU)
    assert [(p.name, p.version) for p in lock.extras] == [("proto", "1.2.3")]
    assert len(set(recipe.read_text().splitlines()) - set(written.splitlines())) == 1


@pytest.mark.network
def test_the_other_flavours_lock_follows_a_repair(site, command, tmp_path):
    site.wheel("torch", "1.13.1", DAY)
    site.wheel("numpy", "1.21", DAY)
    site.wheel("proto", "1.2.9", DAY)
    (tmp_path / "r.yaml").write_text("frameworks: {pytorch: 1.13.1}\npip: [proto==1.2.9]\n")
    command("lock", "r.yaml").ok()
    site.files["/simple/proto/"] = site.files["/simple/proto/"].replace(
        b"1.2.9-py2.py3", b"1.2.9-py2"
    )
    command("lock", "r.yaml", "--cpu", "--repair").ok()
    recipe = load_recipe(str(tmp_path / "r.yaml"))
    for flavour in Flavour:
        assert [p.version for p in current_lock(recipe, flavour).extras] == ["1.2.3"]
