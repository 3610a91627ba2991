import pytest

from cudakiln.compat.planner import make_plan
from cudakiln.model.plan import Base
from cudakiln.recipe.catalog import catalog_names
from cudakiln.recipe.load import load_recipe

CATALOG = {
    "caffe-cuda12": ("12.8", None, "3.7", Base.ASSEMBLED),
    "chainer1-cuda7": ("7.5", "3", "2.7", Base.NVIDIA),
    "chainer4-cuda11": ("11.8", "8.9", "3.7", Base.ASSEMBLED),
    "chainer7-cuda10": ("10.1", "7.6", "3.7", Base.ASSEMBLED),
    "jax": ("12.9", "9", "3.13", Base.BUNDLED),
    "keras20-cuda8": ("8.0", "5.1", "3.6", Base.NVIDIA),
    "lasagne-cuda11": ("11.8", "8.9", "2.7", Base.ASSEMBLED),
    "mxnet19-cuda11": ("11.2", "8.1", "3.9", Base.ASSEMBLED),
    "paddlepaddle26-cuda11": ("11.8", "8.9", "3.11", Base.ASSEMBLED),
    "pycuda-cupy": ("12.8", None, "3.13", Base.ASSEMBLED),
    "pytorch": ("13.2", "9.28", "3.13", Base.BUNDLED),
    "pytorch11-cuda12": ("12.8", "9.10", "3.9", Base.BUNDLED),
    "pytorch113-cuda11": ("11.7", "8.5", "3.10", Base.BUNDLED),
    "tensorflow": ("12.5", "9", "3.13", Base.BUNDLED),
    "tensorflow1-cuda12": ("12.3", "8.9", "3.9", Base.BUNDLED),
    "tensorflow113-cuda10": ("10.0", "7.6", "3.7", Base.ASSEMBLED),
    "tensorflow115-keras": ("10.0", "7.6", "3.7", Base.ASSEMBLED),
    "tensorflow18-cuda9": ("9.0", "7.6", "3.6", Base.NVIDIA),
    "tensorflow20-pytorch13": ("10.0", "7.6", "3.7", Base.ASSEMBLED),
    "tensorflow210-cuda11": ("11.2", "8.1", "3.10", Base.ASSEMBLED),
    "theano-cuda10": ("10.1", "7.6", "3.7", Base.ASSEMBLED),
    "theano-cuda11": ("11.8", "8.9", "3.7", Base.ASSEMBLED),
    "theano08-cuda7": ("7.5", "4", "2.7", Base.NVIDIA),
}


@pytest.mark.parametrize("name", catalog_names())
def test_a_catalog_recipe_plans_as_documented(name):
    recipe = load_recipe(name)
    plan = make_plan(recipe)
    assert (plan.cuda, plan.cudnn, plan.python, plan.base) == CATALOG[name]
    assert recipe.description
    # Exact versions, so that a new row in a table never changes a catalog image.
    assert {choice.name: choice.version for choice in plan.frameworks} == recipe.frameworks
