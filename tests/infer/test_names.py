"""The names that the code uses choose the versions."""

import cProfile
import pstats

import pytest

from support.repositories import commit, infer

SSIM = "from skimage.measure import compare_ssim\n"
GRAPH = "import tensorflow as tf\ntf.Session()\n"


def project(requirements, train, **more):
    others = {f"{name}.py": text for name, text in more.items()}
    return {"requirements.txt": requirements.replace("|", "\n"), "train.py": train, **others}


def line_of(found, package):
    return next(line for line in found.proposal.text.splitlines() if package in line)


def test_a_name_that_has_gone_caps_its_package(tmp_path):
    found = infer(tmp_path, project("tensorflow==2.4.1|scikit-image", "import os\n" + SSIM))
    assert found.pip == ["scikit-image<0.18"]
    assert "train.py:2 (skimage.measure.compare_ssim)" in line_of(found, "scikit-image")


@pytest.mark.parametrize(
    ("requirements", "code", "entry"),
    [
        ("torch==2.0.1", "import numpy as np\nnp.zeros(1, np.float)", "numpy<1.24"),
        ("torch==2.0.1|Pillow", "from PIL import Image\nImage.ANTIALIAS", "pillow<10.0"),
        ("torch==2.0.1|pillow", "from PIL import Image\nImage.BICUBIC", "pillow"),
        ("torch==1.4.0|scipy>=1.0,<2", "from scipy.misc import imread", "scipy>=1.0,<1.3"),
        ("torch==1.4.0", "from sklearn.externals import joblib", "scikit-learn<0.23"),
        ("torch==1.8.1|scikit-image", "from skimage.draw import disk", "scikit-image"),
        ("torch==1.1.0|python==3.7", "from skimage.draw import disk", "scikit-image>=0.17"),
    ],
)
def test_a_range_is_written_where_the_lock_could_miss_the_name(tmp_path, requirements, code, entry):
    assert entry in infer(tmp_path, project(requirements, code)).pip


@pytest.mark.parametrize(
    "code",
    [
        f"try:\n    {SSIM}except ImportError:\n    pass\n",
        f"import skimage\nif skimage.__version__ < '0.18':\n    {SSIM}",
        "from skimage import measure\nif hasattr(measure, 'x'):\n    measure.compare_ssim()\n",
        "from skimage.measure import never_was\n",
    ],
)
def test_a_guarded_or_unheard_of_name_sets_no_bound(tmp_path, code):
    assert infer(tmp_path, project("torch==1.8.1|scikit-image", code)).pip == ["scikit-image"]


def test_a_pin_under_which_an_import_fails_gives_way(tmp_path):
    found = infer(tmp_path, project("torch==1.8.1|scikit-image==0.18.1", SSIM))
    assert found.pip == ["scikit-image<0.18"]
    assert found.warned("requirements.txt:2", "Unpinned", "train.py:1", "went in 0.18")


def test_a_pin_that_lacks_what_may_never_be_called_is_kept_and_warned_of(tmp_path):
    code = "import skimage.measure; skimage.measure.compare_ssim"
    found = infer(tmp_path, project("torch==1.8.1|scikit-image==0.18.1", code))
    assert found.pip == ["scikit-image==0.18.1"]
    assert found.warned("train.py:1:", "(requirements.txt:2)", "compare_ssim", "went in 0.18")


def test_a_cap_must_leave_a_release_for_the_images_python(tmp_path):
    found = infer(tmp_path, project("torch==2.5.1|scikit-image", SSIM))
    assert found.pip == ["scikit-image"]
    assert found.warned("train.py:1:", "No scikit-image", "compare_ssim")


def test_the_python_is_one_that_the_capped_package_has(tmp_path):
    found = infer(tmp_path, project("torch==1.13.1|scikit-image", SSIM))
    assert (found.stack[3], found.pip) == ("3.8", ["scikit-image<0.18"])


def test_another_build_of_a_package_is_not_joined_by_the_plain_one(tmp_path):
    files = project("torch==2.0.1|pillow-simd", "from PIL import Image\nImage.ANTIALIAS")
    assert infer(tmp_path, files).pip == ["pillow-simd"]


def test_the_main_script_wins_over_more_uses_in_a_side_script(tmp_path):
    side = "import tensorflow as tf\n" + "tf.contrib.slim\n" * 5
    files = project("tensorflow", "import tensorflow as tf\ntf.optimizers.Adam()", plot=side)
    found = infer(tmp_path, files)
    assert found.stack[1].startswith("2.")
    assert found.warned("plot.py:2", "tf.contrib")


def test_more_uses_win_though_each_is_of_another_name(tmp_path):
    code = GRAPH + "tf.placeholder()\ntf.get_variable()\n" + "tf.optimizers.Adam()\n" * 2
    assert infer(tmp_path, project("tensorflow", code)).stack[1].startswith("1.")


def test_a_floor_later_than_the_paper_makes_the_project_younger(tmp_path):
    files = project("tensorflow>=1.4", GRAPH + "tf.math.reduce_std\n")
    found = infer(tmp_path, files | {"README.md": "Code for our 2018 paper."})
    assert found.stack[1].startswith("1.13")


def test_a_floor_holds_against_the_history(tmp_path):
    commit(tmp_path, project("torch", "import torch\ntorch.nn.RMSNorm(4)"), "2023-01-01")
    assert infer(tmp_path).stack[1].startswith("2.4")


def test_a_side_script_of_another_time_does_not_hold_the_framework_back(tmp_path):
    files = project("tensorflow", "import tensorflow as tf\ntf.ones(1)", plot=GRAPH)
    commit(tmp_path, files, "2023-06-01")
    assert infer(tmp_path).stack[1].startswith("2.12")


def test_names_date_a_project_that_tells_nothing_else(tmp_path):
    found = infer(tmp_path, {"train.py": "import torch\nfrom scipy.misc import imread\n"})
    assert found.stack[1] == "1.1.0"
    assert "train.py:2 (scipy.misc.imread)" in line_of(found, "pytorch")


@pytest.mark.parametrize(
    ("code", "version"),
    [
        ("from torchvision.models.utils import load_state_dict_from_url", "1.9.1"),
        ("from torchtext.legacy import data", "1.10.2"),
    ],
)
def test_a_companions_names_choose_the_framework(tmp_path, code, version):
    assert infer(tmp_path, project("torch", f"import torch\n{code}")).stack[1] == version


def test_a_pinned_framework_that_lacks_a_name_is_warned_of(tmp_path):
    found = infer(tmp_path, project("torch==2.0.1", "from torch import nn\n\nnn.RMSNorm(4)"))
    assert found.stack[1] == "2.0.1"
    assert found.warned("train.py:3:", "torch.nn.RMSNorm", "came in 2.4")


def test_a_list_that_contradicts_itself_at_length_loses_no_line(tmp_path):
    pins = [f"torch==1.{minor}.{patch}" for minor in range(13, 0, -1) for patch in (0, 1)]
    found = infer(tmp_path, {"requirements.txt": "\n".join(pins)})
    assert all(found.warned(pin) for pin in pins if pin != f"torch=={found.stack[1]}")


@pytest.mark.parametrize("pin", ["package{0}==1.{0}", "torch==1.9.{0}", "torch>=0.{0}"])
def test_the_work_grows_in_step_with_the_pins(tmp_path, pin):
    def calls(count):
        pins = "\n".join(["torch==1.9.0", *map(pin.format, range(count))])
        with cProfile.Profile() as profile:
            infer(tmp_path, {"requirements.txt": pins})
        return pstats.Stats(profile).total_calls

    calls(300)  # loads the tables
    few, some, many = calls(100), calls(200), calls(300)
    assert many - some < 1.15 * (some - few)
