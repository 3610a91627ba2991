"""Packages that install together and then break, against an index on loopback."""

from dataclasses import replace
from datetime import date

import pytest

from cudakiln.fetch.cache import Cache
from cudakiln.frameworks.model import Needs
from cudakiln.lock.pypi.demands import requirements, rules_for
from cudakiln.lock.pypi.finder import PackageFinder
from cudakiln.lock.pypi.resolve import Unresolvable, resolve, surprises
from cudakiln.lock.pypi.target import TargetPython
from support.hosts import Recorder, settings_in
from support.server import serve


@pytest.fixture
def site():
    with serve() as site:
        for year in range(2019, 2024):
            site.wheel("audio", str(year), f"{year}-03-01", ["resample", "certifi"])
            site.wheel("resample", str(year), f"{year}-02-01", ["jit"])
            site.wheel("jit", str(year), f"{year}-01-01")
            site.wheel("certifi", str(year), f"{year}-01-01")
        yield site


@pytest.fixture
def lock(site, tmp_path):
    def run(*wanted, planned=(), as_of=date(2021, 6, 1), keep=False):
        cache = Cache(settings_in(tmp_path, mirrors={"pypi": f"{site.url}/simple"}))
        finder = PackageFinder(cache, TargetPython("3.7.12", "2.36"), as_of, Recorder())
        rules = rules_for(Needs(pip=planned), requirements(wanted))
        rules = replace(rules, preferred=run.packages if keep else {})
        roots = requirements(planned + wanted)
        resolution = resolve(finder, rules, roots)
        run.warnings = " ".join(surprises(finder, rules, resolution))
        run.packages = {package.name: package for package in resolution.closure(roots)}
        return {name: package.version for name, package in run.packages.items()}

    return run


@pytest.mark.parametrize("held_back", ["audio==2019", "audio<2020"])
def test_an_old_release_gets_dependencies_of_its_own_time(lock, held_back):
    expected = {"audio": "2019", "resample": "2019", "jit": "2019", "certifi": "2021"}
    assert lock(held_back) == expected


def test_a_young_pin_gets_dependencies_of_its_own_time_with_no_warning(lock):
    assert lock("audio==2023")["jit"] == "2023"
    assert lock.warnings == ""


def test_the_last_release_of_an_abandoned_package_dates_nothing(site, lock):
    site.wheel("done", "1", "2019-03-01", ["jit"])
    assert lock("done==1")["jit"] == "2021"


@pytest.mark.parametrize("pin", ["audio==2019", "audio==2023"])
def test_what_the_user_or_a_framework_needs_keeps_the_date(site, lock, pin):
    site.wheel("chainer", "7.0.0", "2019-12-05", ["jit"])
    assert lock(pin, "jit")["jit"] == "2021"
    assert lock(pin, planned=("chainer==7.0.0",))["jit"] == "2021"


def test_of_two_that_ask_the_later_counts(site, lock):
    site.wheel("other", "1", "2020-03-01", ["jit"])
    site.wheel("other", "2", "2021-03-01", ["jit"])
    assert lock("audio==2019", "other==1")["jit"] == "2020"
    assert lock("audio==2019", "other")["jit"] == "2021"


def test_an_earlier_lock_keeps_its_pins(lock):
    lock("audio==2019", "jit")
    assert lock("audio==2019", keep=True)["jit"] == "2021"


def test_nothing_is_made_much_older_than_the_numpy_that_it_stands_on(site, lock):
    site.wheel("numpy", "1.20", "2021-02-01")
    site.wheel("plots", "1", "2019-03-01", ["frames"])
    site.wheel("plots", "2", "2021-03-01", ["frames"])
    for year in (2019, 2020, 2021):
        site.wheel("frames", str(year), f"{year}-01-01", ["numpy"])
    assert lock("plots==1") == {"plots": "1", "frames": "2020", "numpy": "1.20"}


def test_a_companion_is_no_younger_than_its_framework(site, lock):
    site.wheel("jax", "0.2.12", "2021-04-01")
    site.wheel("optax", "0.0.6", "2021-04-10", ["jax"])
    site.wheel("optax", "0.1.3", "2022-07-01", ["jax"])
    found = lock("optax", "jit", planned=("jax==0.2.12",), as_of=date(2022, 9, 1))
    assert (found["optax"], found["jit"]) == ("0.0.6", "2022")


def test_tensorflow_probability_suits_the_tensorflow_in_either_flavour(site, lock):
    site.wheel("tensorflow-probability", "0.8.0", "2019-10-01")
    site.wheel("tensorflow-probability", "0.9.0", "2020-01-10")
    for package in ("tensorflow", "tensorflow-gpu"):
        site.wheel(package, "1.15.5", "2021-01-05")
    for planned in (("tensorflow==1.15.5",), ("tensorflow-gpu==1.15.5",)):
        assert lock("tensorflow-probability", planned=planned)["tensorflow-probability"] == "0.8.0"
        lock("tensorflow-probability==0.9.0", planned=planned)
        assert "0.9.0 is known to break beside tensorflow 1.15.5" in lock.warnings


def test_a_known_pair_binds_all_but_the_users_own_pin(site, lock):
    site.wheel("librosa", "0.7.2", "2020-01-13", ["numba"])
    site.wheel("numba", "0.49.1", "2020-05-08")
    site.wheel("numba", "0.50.0", "2020-06-10")
    site.wheel("numpy", "1.18.5", "2020-06-04")
    site.wheel("pushy", "1", "2020-07-01", ["numba>=0.50"])
    assert lock("librosa", "numba")["numba"] == "0.49.1"
    assert lock("librosa", "numba==0.50.0")["numba"] == "0.50.0"
    assert "it imports numba.decorators" in lock.warnings
    assert lock("librosa", "numba", keep=True)["numba"] == "0.50.0"
    with pytest.raises(Unresolvable, match=r"librosa 0\.7\.2 needs numba<0\.50, as it imports"):
        lock("librosa", "pushy")


def test_a_requirement_that_a_release_forgot_is_added(site, lock):
    site.wheel("scikit-learn", "0.19.0", "2017-08-11")
    site.wheel("scipy", "0.19.1", "2017-06-21")
    assert lock("scikit-learn")["scipy"] == "0.19.1"
