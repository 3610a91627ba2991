"""What real dependency files hold is repaired or left out, and always with a warning."""

import pytest

from cudakiln.compat.system_needs import system_packages
from cudakiln.model.lock import Package
from support.repositories import infer

GIT = "git+https://example.org/lab/tool.git"
PIP_LINES = [
    ("pkg-resources==0.0.0", None, "Debian's pip"),
    ("pywin32==227", None, "Windows"),
    ("appnope==0.1.0", None, "macOS"),
    ("python-apt==1.6.2", None, "Ubuntu"),
    ("colorama; sys_platform == 'win32'", None, "not for Linux"),
    ("mock; python_version < '3'", None, "Python 3.8"),
    ("dataclasses==0.8", None, "part of Python"),
    ("pickle", None, "part of Python"),
    ("mkl-random==1.1.1", None, "Anaconda"),
    ("nvidia-cublas-cu11==11.10.3.66", None, "CUDA libraries"),
    ("pylearn2==0.1", None, "not on PyPI"),
    ("my-extension==0.0.0", None, "author's machine"),
    ("-e .", None, "the project itself"),
    ("third/missing", None, "git submodule"),
    ("../neighbour", None, "outside the project"),
    ("-r absent.txt", None, "absent.txt"),
    ("--index-url https://example.org/simple", None, "options"),
    ("see the README for more", None, "not a requirement"),
    ("hg+https://example.org/tool#egg=tool", None, "only git"),
    ("six @ file:///C:/ci/six_1605205327372/work", "six", "author's machine"),
    ("torchvision==0.8.2+cu110", "torchvision==0.8.2", "+label"),
    ("torchvision==0.5.0", "torchvision", "conflicts with PyTorch 1.7.1"),
    ("sklearn==0.0", "scikit-learn", "scikit-learn"),
    ("gin", "gin-config", "gin-config"),
    ("cuml-cu11", None, "own index"),
    ("opencv-python-headless==4.2.0.32", "opencv-python-headless==4.2.0.34", "withdrawn"),
    ("tqdm=4.50.0", "tqdm==4.50.0", "Read `tqdm=4.50.0`"),
    ("pandas==2.1.0", "pandas", "no Linux wheel"),
    ("git+git://example.org/lab/tool.git@v2", f"{GIT}@v2", "https"),
    ("-e git+git@example.org:lab/tool.git@0a1b2c3#egg=tool-dev", f"tool @ {GIT}@0a1b2c3", "https"),
    ("git+ssh://git@example.org:2222/lab/tool.git", GIT, "https"),
    ("https://github.com/lab/tool/archive/v1.zip", "git+https://github.com/lab/tool@v1", "git"),
]
CONDA_LINES = [
    ("_libgcc_mutex=0.1=main", [], "_libgcc_mutex"),
    ("vs2015_runtime=14.16.27012=hf0eaf9b_3", [], "Windows"),
    ("jpeg=9b=h024ee3a_2", [], "jpeg"),
    ("unheard-of=1.0=h7b6447c_0", [], "not a Python package"),
    ("pytables=3.6.1=py38h9fd0a39_0", ["tables==3.6.*"], "tables"),
    ("hmmer=3.3", [], "conda alone"),
    ("patchelf", [], "apt"),
    ("opencv", ["opencv-python"], "opencv-python"),
]


@pytest.mark.parametrize(("line", "entry", "word"), PIP_LINES)
def test_a_pip_line(tmp_path, line, entry, word):
    found = infer(tmp_path, {"requirements.txt": f"torch==1.7.1\npython==3.8\n{line}\n"})
    assert found.pip == ([entry] if entry else [])
    assert found.warned("requirements.txt:3:", word)


@pytest.mark.parametrize(("line", "entries", "word"), CONDA_LINES)
def test_a_conda_line(tmp_path, line, entries, word):
    found = infer(tmp_path, {"environment.yml": f"dependencies:\n- pytorch=1.7.1\n- {line}\n"})
    assert found.pip == entries
    assert found.warned("environment.yml:3:", word)


def test_a_clean_file_gets_no_warning(tmp_path):
    lines = ["numpy>=1.10", "librosa==0.8.0", "gym[atari]>=0.17,<0.18", f"tool @ {GIT}@main"]
    found = infer(tmp_path, {"requirements.txt": "\n".join(["torch==1.7.1", *lines])})
    assert found.pip == lines
    assert found.proposal.plan.warnings == ()


def test_programs_and_system_libraries_come_from_debian(tmp_path):
    found = infer(tmp_path, {"environment.yml": "dependencies:\n- theano\n- ffmpeg\n- opencv\n"})
    assert {"ffmpeg", "libgl1"} <= set(found.recipe["apt"])


def test_a_withdrawn_companion_gives_way_to_one_for_the_same_framework(tmp_path):
    found = infer(tmp_path, {"environment.yml": "dependencies:\n- torchvision=0.11.0"})
    assert (found.stack[1], found.pip) == ("1.10.0", ["torchvision==0.11.1"])


@pytest.mark.parametrize("sign", ["# $ conda create --name <env>", "ca-certificates==2020.1.1"])
def test_a_conda_list_in_pips_syntax_loses_its_system_packages(tmp_path, sign):
    text = f"{sign}\nhdf5==1.10.4\npytorch==1.4.0\nsix==1.14.0"
    assert infer(tmp_path, {"requirements.txt": text}).pip == ["six==1.14.0"]


def test_a_cuda_extension_from_git_needs_nvcc(tmp_path):
    text = "torch==2.0.1\ngit+https://example.org/lab/tiny-cuda-nn.git@v1#subdirectory=bindings"
    assert infer(tmp_path, {"requirements.txt": text}).recipe["nvcc"] is True


def test_a_pin_gives_way_to_a_cap(tmp_path):
    found = infer(tmp_path, {"requirements.txt": "tensorflow-gpu==1.14.0\nh5py==3.1.0"})
    assert found.pip == ["h5py"]
    assert found.warned("h5py==3.1.0", "h5py<3")


def test_a_local_folder_is_relative_to_the_recipe(tmp_path):
    files = {
        "code/requirements.txt": "torch==1.13.1\n-e ops/raster",
        "code/ops/raster/setup.py": "setup(ext_modules=[CUDAExtension('r', [])])",
    }
    found = infer(tmp_path, files, path="code")
    assert found.pip == ["-e ./code/ops/raster"]
    assert found.recipe["nvcc"] is True


def test_a_password_reaches_neither_the_recipe_nor_a_warning(tmp_path):
    text = "torch\n-i https://me:hunter2@example.org/s\ngit+https://me:hunter2@example.org/lab/tool.git"
    found = infer(tmp_path, {"requirements.txt": text})
    assert found.pip == [GIT]
    assert "hunter2" not in repr(found.proposal)


def test_the_projects_text_stays_text(tmp_path):
    name = "requirements\nrun: [reboot]\u2028#.txt"
    found = infer(tmp_path, {name: "torch==1.10.0\npython==3.9\nnull\nyes\n\x1b[2Jwhat?\n"})
    assert found.recipe == {
        "frameworks": {"pytorch": "1.10.0"},
        "python": "3.9",
        "pip": ["null", "yes"],
    }
    assert all(line.isprintable() for line in found.proposal.plan.warnings)


def test_a_theanorc_keeps_only_what_is_portable(tmp_path):
    text = "[global]\ndevice = gpu0\nfloatX = float64\n[cuda]\nroot = C:\\NVIDIA\\CUDA\\v8.0\n"
    found = infer(tmp_path, {".theanorc": text})
    assert found.stack[:3] == ("theano", "0.9.0", "8.0")
    assert found.recipe["env"] == {"THEANO_FLAGS": "floatX=float64"}
    assert found.warned(".theanorc:2,5:", "device, cuda.root")


def test_init_and_the_image_agree_on_system_libraries_under_each_os(tmp_path):
    found = infer(tmp_path, {"requirements.txt": "torch==1.13.1\npyopengl\nsounddevice"})
    locked = [Package("pyopengl", "3.1", "pypi", "pyopengl.whl", "0" * 64)]
    assert set(found.recipe["apt"]) == {"libportaudio2"} | system_packages(locked, (), "debian:12")
    old = system_packages(locked, found.recipe["apt"], "ubuntu:16.04")
    assert old == {"libgl1-mesa-glx", "libegl1-mesa", "libglu1-mesa", "libportaudio2"}


@pytest.mark.parametrize(
    ("line", "version"),
    [
        ("tensorflow-gpu==2.1.0rc1", "2.1.0"),
        ("tensorflow==0.11.0rc1", "0.12.0"),
        ("tensorflow==0.10.0", "0.12.0"),
    ],
)
def test_a_framework_that_pypi_lacks_gets_the_nearest_release(tmp_path, line, version):
    found = infer(tmp_path, {"requirements.txt": line})
    assert found.stack[1] == version
    assert found.warned("requirements.txt:1", "PyPI has no", version)


@pytest.mark.parametrize(
    ("line", "env"), [("matplotlib==2.2.2", {"MPLBACKEND": "Agg"}), ("matplotlib==3.1.1", None)]
)
def test_an_old_matplotlib_is_told_that_there_is_no_display(tmp_path, line, env):
    files = {"requirements.txt": f"torch==1.1.0\n{line}", "train.py": "import matplotlib.pyplot"}
    assert infer(tmp_path, files).recipe.get("env") == env


def test_a_public_channel_reads_the_same_by_name_and_by_address(tmp_path):
    channel = "https://conda.binstar.org/somebody"
    listed = f"channels:\n- {channel}\ndependencies:\n- pytorch=1.4\n- mako\n- lab-tools"
    found = infer(tmp_path, {"environment.yml": listed})
    assert found.pip == ["mako"]
    assert found.warned("lab-tools", "channel")


def test_an_open_version_is_one_that_was_built_for_the_listed_cuda(tmp_path):
    found = infer(tmp_path, {"env.yml": "dependencies:\n- pytorch\n- cudatoolkit=9.2"})
    assert found.stack[1:3] == ("1.7.1", "9.2")


def test_a_part_of_a_framework_that_is_absent_stays(tmp_path):
    assert infer(tmp_path, {"requirements.txt": "torch==1.4.0\ntb-nightly"}).pip == ["tb-nightly"]
