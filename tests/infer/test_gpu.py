"""--gpu prefers a stack that runs there, and lists what the code must change for it."""

import pytest

from support.repositories import infer

TENSORFLOW = {
    "requirements.txt": "tensorflow-gpu==1.12.0\nprotobuf==3.6.1\ntqdm==4.28.1",
    "model.py": "import tensorflow as tf\n# tf.contrib is old\nslim = tf.contrib.slim\n",
}


def verdicts(found):
    return [each.verdict for each in found.proposal.verdicts]


def test_a_stack_that_runs_is_kept(tmp_path):
    found = infer(tmp_path, TENSORFLOW, gpus=["V100"])
    assert (found.stack[1], verdicts(found)) == ("1.12.0", ["runs"])
    assert found.proposal.plan.warnings == ()


def test_another_cuda_comes_before_another_version(tmp_path):
    found = infer(tmp_path, {"requirements.txt": "torch==1.9.1\ntorchvision==0.10.1"}, ["3090"])
    assert (found.stack[1:3], verdicts(found)) == (("1.9.1", "11.1"), ["runs"])
    assert (found.recipe["cuda"], found.pip) == ("11.1", ["torchvision==0.10.1"])


def test_tensorflow_moves_as_little_as_it_must(tmp_path):
    found = infer(tmp_path, TENSORFLOW, gpus=["V100", "A100"])
    assert (found.stack[1][:3], verdicts(found)) == ("2.4", ["runs", "runs"])
    assert found.pip == ["protobuf", "tqdm==4.28.1"]
    assert found.recipe["written_for"] == {"tensorflow": "1.12.0"}
    assert not found.warned("model.py")


def test_theanos_old_back_end_is_listed_only_where_no_layer_gives_it(tmp_path):
    files = {
        "requirements.txt": "Theano==0.8.2",
        "net.py": "import theano\nfrom theano.sandbox.cuda import dnn\n",
        "jobs/train.slurm": "#!/bin/sh\nTHEANO_FLAGS=floatX=float32,device=gpu1 python net.py\n",
        "plot.py": "move(x, device=gpu)",
    }
    found = infer(tmp_path, files, gpus=["3090"])
    assert (found.stack[1], verdicts(found)) == ("1.0.5", ["runs"])
    assert not found.warned("jobs/train.slurm") and not found.warned("net.py")
    found = infer(tmp_path, files | {"requirements.txt": "Theano==1.0.5"})
    assert found.warned("jobs/train.slurm:2:", "device=gpu", "device=cuda")
    assert found.warned("net.py:2:", "theano.sandbox.cuda")
    assert not found.warned("plot.py")


def test_python_2_is_listed_and_a_header_that_the_layer_has_is_not(tmp_path):
    files = {
        "requirements.txt": "torch==1.1.0",
        "ops/pool.cu": "#include <cuda.h>\n#include <THC/THC.h>\n",
        "train.py": "import torch\nprint 'go'\n",
    }
    found = infer(tmp_path, files, gpus=["H100"])
    assert (verdicts(found), found.recipe["nvcc"]) == (["runs"], True)
    assert not found.warned("THC/THC.h")
    assert found.warned("train.py:2:", "Python 2")


@pytest.mark.parametrize(("name", "warned"), [("GradScaler", False), ("autocast", True)])
def test_pytorch_1_5_has_a_gradient_scaler_and_no_autocast(tmp_path, name, warned):
    files = {"requirements.txt": "torch==1.5.1", "train.py": f"from torch.cuda.amp import {name}\n"}
    assert infer(tmp_path, files).warned("train.py:1:", "torch.cuda.amp") == warned
