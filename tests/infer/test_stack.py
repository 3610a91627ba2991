"""Which framework, version, CUDA and Python a project means."""

import pytest
from packaging.specifiers import SpecifierSet

from cudakiln.errors import BadInput
from cudakiln.frameworks import NAMES
from cudakiln.infer.tables import rules, signs
from support.repositories import infer


def starts(stack, expected):
    return all(want is None or got == want for got, want in zip(stack, expected, strict=False))


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("torch==1.9.1+cu111", ("pytorch", "1.9.1", "11.1")),
        ("torch==1.9.1+cpu", ("pytorch", "1.9.1", "10.2")),
        ("torch==1.12.1 -f https://example.org/whl/cu113", ("pytorch", "1.12.1", "11.3")),
        ("torch==1.8.0a0+52ea372", ("pytorch", "1.8.1")),
        ("torchvision==0.6.1", ("pytorch", "1.5.1")),
        ("chainer==5.4.0|cupy-cuda92==5.4.0", ("chainer", "5.4.0", "9.2")),
        ("mxnet-cu90mkl==1.3.1", ("mxnet", "1.3.1", "9.0")),
        ("jax[cuda12]==0.4.30|jaxlib==0.4.29", ("jax", "0.4.30")),
        ("tensorflow==1.10", ("tensorflow", "1.10.0", "9.0")),
        ("tensorflow==1.12.0|tensorflow-gpu==1.9.0", ("tensorflow", "1.9.0")),
        ("tensorflow-gpu|cudatoolkit=10.0", ("tensorflow", None, "10.0")),
        ("git+https://example.org/x/Theano.git@rel-0.9.0", ("theano", "0.9.0")),
        ("git+https://example.org/x/t@1a2b3c#egg=Theano==0.9.git", ("theano", "0.9.0")),
        ("theano==0.9.0|functools32==3.2.3.post2", ("theano", "0.9.0", "8.0", "2.7")),
        ("tensorboard==1.14.0|tensorflow-probability|torch==1.4.0", ("pytorch", "1.4.0")),
        ("tensorflow==1.14.0|torch==1.2.0", ("pytorch", "1.2.0")),
        ("tensorflow-cpu==2.18.0|jax==0.4.35", ("jax", "0.4.35")),
        ("Theano==1.0.4|Keras==2.2.4|tensorflow-gpu==1.13.1", ("tensorflow", "1.13.1")),
        ("pytorch=0.4.1|cuda92=1.0=0", ("pytorch", "0.4.1", "9.2")),
        ("keras==2.1.5", ("tensorflow", None, "9.0")),
        ("tensorflow>=1.4|pandas==0.23.4|scipy==1.1.0", ("tensorflow", "1.11.0", "9.0", "3.6")),
        ("torch|scipy==1.4.1|pandas==1.0.1|pillow==10.3.0", ("pytorch", "1.5.0")),
    ],
)
def test_what_packages_say(tmp_path, lines, expected):
    found = infer(tmp_path, {"requirements.txt": lines.replace("|", "\n")})
    assert starts(found.stack, expected), found.proposal.text


@pytest.mark.parametrize(
    ("lines", "expected", "loser"),
    [
        ("tensorflow==2.7.2|tensorflow-gpu==1.14.0", ("tensorflow", "1.14.0"), 1),
        (
            "tensorflow-gpu==2.7.2|tensorflow==1.14.0|tensorboard==1.14.0|cudatoolkit=10.0",
            ("tensorflow", "1.14.0", "10.0"),
            1,
        ),
        ("tensorflow-gpu==1.8.0|cudatoolkit=10.1", ("tensorflow", "1.8.0", "9.0"), 2),
        ("tensorflow-gpu==1.8.0|python=3.9", ("tensorflow", "1.8.0", "9.0", "3.6"), 2),
        ("torch==1.9.0+cu111|tensorflow-gpu==1.14.0", ("pytorch", "1.9.0", "11.1"), 2),
        ("theano==0.8.2|python=3.4", ("theano", "0.8.2", "7.5", "3.5"), 2),
        ("tensorflow==2.3.0|keras==2.1.0", ("tensorflow", "2.3.0"), 2),
    ],
)
def test_a_conflict_is_settled_and_named(tmp_path, lines, expected, loser):
    found = infer(tmp_path, {"requirements.txt": lines.replace("|", "\n")})
    assert starts(found.stack, expected), found.proposal.text
    assert found.warned(f"requirements.txt:{loser}:", "conflicts with")


def test_a_version_that_never_existed_gets_its_neighbour(tmp_path):
    found = infer(tmp_path, {"requirements.txt": "tensorflow-gpu==1.16.0"})
    assert found.stack[1].startswith("2.0")
    assert found.warned("requirements.txt:1:", "does not exist")


@pytest.mark.parametrize(
    ("line", "code", "version"),
    [
        ("Lasagne==0.2.dev1", "", "0.2.dev1"),
        ("Lasagne>=0.2.dev1", "", "0.2.dev1"),
        ("https://github.com/Lasagne/Lasagne/archive/master.zip", "", "0.2.dev1"),
        ("git+https://github.com/Lasagne/Lasagne.git#egg=Lasagne", "", "0.2.dev1"),
        ("Lasagne", "from lasagne.layers import DenseLayer, batch_norm", "0.2.dev1"),
        ("Lasagne", "from lasagne.layers import DenseLayer", "0.1"),
    ],
)
def test_lasagne_comes_from_git_where_the_project_needs_that(tmp_path, line, code, version):
    found = infer(tmp_path, {"requirements.txt": f"{line}\nTheano==0.9.0", "train.py": code})
    assert found.recipe["frameworks"] == {"theano": "0.9.0", "lasagne": version}
    assert not found.recipe.get("pip")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Tested with TensorFlow r1.8 and Python 2.7.", ("tensorflow", "1.8.0", "9.0", "2.7")),
        ("- [PyTorch](https://example.org/2.0) v1.6.0\n- CUDA 10.1", ("pytorch", "1.6.0", "10.1")),
        ("PyTorch 1.9.0 on CUDA 11.2", ("pytorch", "1.9.0", "11.1")),
        ("| **Chainer** | 4.5.0 |\n| cuda | 9.2 |", ("chainer", "4.5.0", "9.2")),
        ("It doesn't run on TensorFlow 2.0. Use TensorFlow (1.13.1).", ("tensorflow", "1.13.1")),
        ("`conda install pytorch=1.7.1 cudatoolkit=11.0 -c pytorch`", ("pytorch", "1.7.1", "11.0")),
        ("Needs TensorFlow.\n```\n@article{a, year={2018}}\n```", ("tensorflow", "1.8.0")),
    ],
)
def test_what_a_readme_says(tmp_path, text, expected):
    found = infer(tmp_path, {"README.md": text})
    assert starts(found.stack, expected), found.proposal.text


def test_a_readmes_packages_are_taken_from_lists_and_commands_and_not_from_sentences(tmp_path):
    text = """\
        Theano with version 0.9.0. Just pip install whatever is missing.
        * scipy (0.19.1)
        * Ubuntu 16.04
        Then run `pip install tqdm`.
        """
    found = infer(tmp_path, {"README.md": text})
    assert (found.stack[1], found.pip) == ("0.9.0", ["scipy==0.19.1", "tqdm"])


def test_a_readmes_list_needs_no_versions(tmp_path):
    text = """\
        - [Requests](#requests)
        - Theano 0.8.2, cuDNN 5110
        - Python, h5py and PIL (for the figures)
        1. pandas-0.18.1
        * A new version of [SciPy](https://example.org)
        - Click here for the data

        regex
        """
    found = infer(tmp_path, {"README.md": text})
    assert found.pip == ["h5py", "pillow", "pandas==0.18.1", "scipy"]
    assert found.proposal.plan.cudnn == "5.1"


def test_an_open_range_keeps_its_time_though_pypi_has_only_later_builds(tmp_path):
    found = infer(tmp_path, {"requirements.txt": "jax\nscipy==1.10.1"})
    assert found.stack[1] == "0.4.8"


def test_a_superseded_name_dates_a_project_with_no_pins(tmp_path):
    assert infer(tmp_path, {"requirements.txt": "jax[cuda12_pip]"}).stack[1] == "0.4.26"


def test_condas_pinned_framework_comes_before_pips_open_one(tmp_path):
    text = "dependencies:\n- pytorch=1.2\n- pip:\n  - tensorflow-gpu"
    assert infer(tmp_path, {"environment.yml": text}).stack[:2] == ("pytorch", "1.2.0")


def test_an_earlier_cudnn_of_the_same_major_is_no_conflict(tmp_path):
    text = "dependencies:\n- tensorflow-gpu=1.13.1\n- cudnn=7.3.1"
    plan = infer(tmp_path, {"environment.yml": text}).proposal.plan
    assert (plan.cudnn, plan.warnings) == ("7.6", ())


def test_a_readme_fills_gaps_and_overrules_nothing(tmp_path):
    files = {"requirements.txt": "torch==1.6.0", "README.md": "PyTorch 1.2, CUDA 10.1. No Caffe."}
    found = infer(tmp_path, files)
    assert found.stack[:3] == ("pytorch", "1.6.0", "10.1")
    assert found.warned("README.md:1:", "conflicts with torch==1.6.0")


def test_what_the_code_says(tmp_path):
    files = {
        "train.py": """\
            import os, cv2
            import tensorflow as tf
            from sklearn.metrics import f1_score
            import helpers
            import stranger
            try:
                import wandb
            except ImportError, e:
                print "no wandb"
            slim = tf.contrib.slim
            """,
        "helpers.py": "",
        "venv/pyvenv.cfg": "",
        "venv/lib/x.py": "import torch",
    }
    found = infer(tmp_path, files)
    assert found.stack == ("tensorflow", found.stack[1], found.stack[2], "2.7")
    assert found.stack[1] in SpecifierSet("<2")
    assert found.pip == ["opencv-python", "scikit-learn"]
    assert found.warned("train.py:5:", "import stranger")
    assert not found.warned("helpers")


def test_a_print_in_a_docstring_is_not_python_2(tmp_path):
    found = infer(tmp_path, {"a.py": 'import theano\n"""Then\nprint the loss\n"""'})
    assert found.stack[3] != "2.7"


def test_imports_tell_the_framework_that_the_list_leaves_out(tmp_path):
    files = {
        "requirements.txt": "tensorflow==1.15.2\ntensorboardX",
        "log.py": "import tensorflow",
        **{f"model{number}.py": "import torch.nn as nn" for number in range(3)},
    }
    assert list(infer(tmp_path, files).recipe["frameworks"]) == ["pytorch"]


def beside_pytorch(requirements, use="tf.summary.FileWriter('logs')"):
    return {
        "requirements.txt": requirements.replace("|", "\n"),
        "log.py": f"import tensorflow as tf\n{use}",
        **{f"model{number}.py": "import torch" for number in range(3)},
    }


@pytest.mark.parametrize(
    ("torch", "others", "package"),
    [
        ("torch==1.4.0", "tensorflow==1.12.0", "tensorflow==1.12.0"),
        ("torch==1.4.0", "tensorflow-gpu==1.14.0", "tensorflow==1.14.0"),
        ("torch==1.12.1", "tensorflow==2.9.1|keras==2.9.0", "tensorflow-cpu==2.9.1"),
        ("torch==1.0.1", "tensorflow==2.15.0", "tensorflow==1.13.1"),
        ("torch==1.4.0", "", "tensorflow-cpu==2.1.0"),
    ],
)
def test_a_tensorflow_for_logs_has_no_say_in_the_cuda(tmp_path, torch, others, package):
    alone = infer(tmp_path / "alone", {"requirements.txt": torch})
    found = infer(tmp_path / "both", beside_pytorch(f"{torch}|{others}"))
    assert found.stack[:3] == alone.stack[:3]
    assert list(found.recipe["frameworks"]) == ["pytorch"]
    assert {package, "protobuf<3.21"} <= set(found.pip)
    assert found.warned(package, "for the CPU")


@pytest.mark.parametrize("use", ["tf.nn.relu(x)", "from tensorflow.python import keras"])
def test_a_tensorflow_that_computes_stays_a_framework(tmp_path, use):
    found = infer(tmp_path, beside_pytorch("torch==1.2.0|tensorflow==1.14.0", use))
    assert list(found.recipe["frameworks"]) == ["pytorch", "tensorflow"]


@pytest.mark.parametrize(
    ("file", "lines", "expected"),
    [
        ("Dockerfile", "FROM mxnet/python:1.5.0_gpu_cu101_py3", ("mxnet", "1.5.0", "10.1")),
        ("README.md", "Theano version: '0.8.2'", ("theano", "0.8.2")),
        ("README.md", "PyTorch 1.5+ is not supported. Use PyTorch 1.3.1.", ("pytorch", "1.3.1")),
        ("setup.sh", "pip install torch|pip install tensorflow-gpu==1.9.0", ("tensorflow",)),
        ("reqs.txt", "tensorflow-gpu==1.4.0|chainer==3.1.0|cupy==2.1.0", ("chainer", "3.1.0")),
        ("reqs.txt", "tensorflow==1.10.0|futures==3.3.0", (None, None, None, "2.7")),
        ("reqs.txt", "tensorflow==1.10.0|futures==3.1.1", (None, None, None, "3.6")),
        ("reqs.txt", "jax~=0.3.14", ("jax", "0.3.17")),
    ],
)
def test_what_one_file_says(tmp_path, file, lines, expected):
    found = infer(tmp_path, {file: lines.replace("|", "\n")})
    assert starts(found.stack, expected), found.proposal.text


def test_an_open_keras_runs_on_the_project_s_back_end(tmp_path):
    found = infer(tmp_path, {"requirements.txt": "theano\nkeras"})
    assert [choice.name for choice in found.proposal.plan.frameworks] == ["theano", "keras"]


def test_a_notebook(tmp_path):
    notebook = """\
        {"cells": [{
          "cell_type": "code",
          "source": [
           "!pip install mxnet-cu101==1.6.0\\n",
           "import mxnet as mx, pandas"
          ]}]}
        """
    found = infer(tmp_path, {"demo.ipynb": notebook})
    assert (found.stack[:3], found.pip) == (("mxnet", "1.6.0", "10.1"), ["pandas"])


@pytest.mark.parametrize(
    ("files", "nvcc"),
    [
        ({"ops/kernel.cu": ""}, True),
        ({"setup.py": "CUDAExtension('op', sources)"}, True),
        ({"more-requirements.txt": "minkowskiengine"}, True),
        ({"env.yml": "dependencies:\n- cuda-nvcc=12.1"}, True),
        ({"env.yml": "dependencies:\n- cuda=12.1.0=0\n- cuda-nvcc=12.1.66=0"}, None),
        ({"setup.py": "# no CUDAExtension() here"}, None),
    ],
)
def test_nvcc(tmp_path, files, nvcc):
    found = infer(tmp_path, {"requirements.txt": "torch==2.1.2", **files})
    assert found.recipe.get("nvcc") is nvcc


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"README.md": "Build [CNTK](https://example.org) first."}, "CNTK"),
        ({"README.md": "Install Torch, then `luarocks install nn`."}, "Lua Torch"),
        ({"requirements.txt": "mindspore-gpu==1.5.0\ntensorboard"}, "MindSpore"),
        ({"requirements.txt": "numpy", "net.py": "import caffe2"}, "Caffe2"),
    ],
)
def test_a_framework_that_is_not_covered_is_named(tmp_path, files, name):
    with pytest.raises(BadInput, match=f"uses {name}, which cudakiln does not cover"):
        infer(tmp_path, files)


def test_side_packages_alone_are_no_framework(tmp_path):
    with pytest.raises(BadInput, match="no deep-learning framework"):
        infer(tmp_path, {"requirements.txt": "tensorboard\ntensorboardX\nnumpy"})


def test_the_tables_cover_the_frameworks():
    assert set(NAMES) <= {name for name, row in signs().items() if row.packages and row.imports}
    assert all(rule.framework in NAMES and SpecifierSet(rule.works_on) for rule in rules())
