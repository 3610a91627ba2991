import time

import pytest

from cudakiln.frameworks import NAMES
from cudakiln.model.plan import Flavour
from support.plans import plan_of, refusal_of


@pytest.mark.parametrize(
    ("specs", "keys", "key", "words"),
    [
        (
            "tensorflow==1.8",
            {"cuda": "10.0"},
            "cuda",
            "TensorFlow 1.8 needs CUDA 9.0; for CUDA 10.0 use 1.13 to 2.0",
        ),
        (
            "chainer==1.8",
            {"cudnn": "5"},
            "cudnn",
            "Chainer 1.8 needs cuDNN 2 to 4; for cuDNN 5 use 1.9",
        ),
        ("theano==1.0", {"cudnn": "4"}, "cudnn", "cuDNN 5 to 8; for cuDNN 4 use 0.8 or 0.9"),
        ("tensorflow==1.15", {"python": "3.8"}, "python", "for Python 3.8 use 2.2 to 2.13"),
        ("tensorflow==1.15.5", {"python": "2.7"}, "python", "for Python 2.7 use 1.15.0."),
        ("tensorflow", {"python": "3.6", "cuda": "12.2"}, "frameworks", "with python left out"),
        ("tensorflow==2.16", {"cuda": "11.8"}, "cuda", "for CUDA 11.8 use 2.5 to 2.14"),
        ("torch==1.4", {"cuda": "11.0"}, "cuda", "for CUDA 11.0 use 1.7"),
        ("torch==1.4+cu118", {}, "frameworks.pytorch", "for CUDA 11.8 use 2.0 to 2.7"),
        ("torch==1.9+cu111", {"cuda": "10.2"}, "cuda", "both CUDA 11.1 and CUDA 10.2"),
        ("theano", {"cuda": "12.1"}, "cuda", "No release of Theano runs on CUDA 12.1"),
        (
            "chainer==4",
            {"cuda": "10.1"},
            "cuda",
            "CuPy 4, which needs CUDA 8.0 to 9.2; for CUDA 10.1 use Chainer 5.0",
        ),
        (
            "keras==2.2.4 tf==2.4",
            {},
            "frameworks.tensorflow",
            "needs TensorFlow 1.4 to 1.15, not 2.4",
        ),
        (
            "tensorflow==2.6",
            {"cuda": "11.4"},
            "cuda",
            "Use CUDA 11.2, 11.3 or 11.5 to 11.8, or name an image",
        ),
        ("tensorflow==1.14", {"cudnn": "7.4"}, "cudnn", "Use cuDNN 7.6"),
        ("theano", {"cuda": "10.1", "cudnn": "8"}, "cudnn", "Use cuDNN 7.6"),
        ("tensorflow==1.16", {}, "frameworks.tensorflow", "does not exist. Try 1.15.5 or 2.0.0"),
        ("tensorflow==9.9", {}, "frameworks.tensorflow", "does not exist"),
        ("tensorflow==1.8.9", {}, "frameworks.tensorflow", "Try 1.8.0"),
        ("theano==1.0.6", {}, "frameworks.theano", "Try 1.0.5"),
        ("theano==1.1", {}, "frameworks.theano", "Try 1.0.5"),
        ("cupy==3", {}, "frameworks.cupy", "Try 2.5.0 or 4.0.0"),
        ("keras==2.2.4", {"python": "3.11"}, "python", "for Python 3.11 use 2.12"),
        ("torch==2.1", {"cuda": "12.2"}, "cuda", "that nvidia-smi prints"),
        ("mxnet==3.0.0b1", {}, "frameworks.mxnet", "knows no release close to"),
        ("theano==1.1.0rc1", {}, "frameworks.theano", "knows no release close to"),
        ("mxnet==2.0.0", {}, "frameworks.mxnet", "Try 1.9.1, or ask for 2.0.0b1"),
        ("mxnet==2.0.0a0", {"cuda": "11.2"}, "cuda", "needs CUDA 10.2 or 11.0"),
        ("jax==0.1.75", {}, "frameworks.jax", "older than any release"),
        (
            "jax==0.3.18",
            {},
            "frameworks.jax",
            "never published. The next release that can is 0.3.19",
        ),
        ("jax==0.3.25", {"cuda": "10.2"}, "cuda", "for CUDA 10.2 use 0.2"),
        ("theano==master", {}, "frameworks.theano", "'master' is not a version"),
        ("theano", {"python": "3.1"}, "python", "no Python 3.1"),
        ("theano", {"cuda": "10.5"}, "cuda", "Use 10.0, 10.1 or 10.2"),
    ],
)
def test_a_refusal_names_the_entry_and_what_would_work(specs, keys, key, words):
    (problem,) = refusal_of(specs, **keys).problems
    assert problem.key == key
    assert words in str(problem)


def test_all_problems_come_together():
    refusal = refusal_of("tensorflow==1.8 theano==7", cuda="10.0", python="3.9", cudnn="many")
    keys = {problem.key for problem in refusal.problems}
    assert keys == {"frameworks.theano", "cuda", "python", "cudnn"}


def test_a_conflict_shows_each_demand_and_a_way_out():
    message = str(refusal_of("tensorflow==1.8 theano==0.8"))
    assert "TensorFlow 1.8 needs CUDA 9.0" in message
    assert "Theano 0.8 needs CUDA 7.0 to 8.0" in message
    assert "would work with Theano 1.0.5" in message
    assert plan_of("tensorflow==1.8 theano==1.0.5").cuda == "9.0"


def test_a_front_ends_cuda_is_told_as_its_back_ends():
    message = str(refusal_of("tensorflow==2.15 chainer"))
    assert "Chainer needs Python" in message
    assert "Chainer computes with CuPy 7.7 to 11, which needs CUDA 8.0 to 12.0" in message


def test_frameworks_that_share_nvidias_wheels_must_agree_on_cudnn():
    assert "TensorFlow 2.17 needs CUDA 12.3; cuDNN 8.9" in str(refusal_of("tf==2.17 torch==2.5"))


def test_frameworks_must_agree_on_numpy():
    message = str(refusal_of("theano==1.0.5 tensorflow==2.18"))
    assert "NumPy below 1.22" in message and "NumPy 1.26 or later" in message
    assert plan_of("theano tensorflow").framework("tensorflow").version == "2.3.4"


def test_nothing_left_for_the_cpu_is_refused():
    assert "CuPy and PyCUDA cannot exist" in str(refusal_of("cupy pycuda", Flavour.CPU))


def test_a_hopeless_search_ends_soon():
    start = time.process_time()
    assert "No one image" in str(refusal_of(" ".join(NAMES).replace("jax", "jax==0.6")))
    assert time.process_time() - start < 5
