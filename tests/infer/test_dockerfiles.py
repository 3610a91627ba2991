"""Every instruction of a Dockerfile ends in the recipe or in a warning."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cudakiln.compat.planner import make_plan
from cudakiln.infer.notes import Notes
from cudakiln.infer.project import open_project
from cudakiln.infer.readers.dockerfile import read_dockerfile
from cudakiln.infer.readers.shell_tables import debian_names, shell_tables
from cudakiln.model.plan import Base, Flavour
from cudakiln.recipe.load import parse_recipe
from support.repositories import infer

BASE = "FROM python:3.8\nRUN pip install torch==1.7.1\n"
TOOL = "https://example.org/lab/tool.git"


def built(folder, lines, files=None, base=BASE):
    return infer(folder, {"Dockerfile": base + lines, **(files or {})})


def steps(found):
    return re.findall(r"^#   (.*)", found.proposal.text, re.MULTILINE)


@pytest.mark.parametrize(
    ("lines", "stack"),
    [
        (
            'ARG T="1.6.0"\nARG C=10.1\nFROM pytorch/pytorch:${T}-cuda$C-cudnn7-runtime',
            ("pytorch", "1.6.0", "10.1", "3.7"),
        ),
        ("FROM pytorch/pytorch:${T:-1.7.1}-cuda11.0", ("pytorch", "1.7.1", "11.0", "3.7")),
        ("FROM tensorflow/tensorflow:1.12.0-gpu", ("tensorflow", "1.12.0", "9.0", "2.7")),
        ("FROM docker.io/tensorflow/tensorflow:2.3.1-gpu", ("tensorflow", "2.3.1", "10.1", "3.6")),
        ("FROM nvcr.io/nvidia/pytorch:20.12-py3", ("pytorch", "1.8.1", "11.1", "3.8")),
        ("FROM nvcr.io/nvidia/tensorflow:20.10-tf1-py3", ("tensorflow", "1.15.0", "10.0", "3.6")),
        ("FROM nvcr.io/nvidia/tensorflow:20.03-tf2-py3", ("tensorflow", "2.1.0", "10.1", "3.6")),
        (
            "FROM nvidia/cuda:11.3.1-runtime-ubuntu20.04\n"
            "RUN apt-get install python3-pip && pip3 install torch==1.11.0",
            ("pytorch", "1.11.0", "11.3", "3.8"),
        ),
        (
            "FROM ubuntu:16.04\nRUN apt install python-pip python3 && pip install torch==1.2.0",
            ("pytorch", "1.2.0", "10.0", "2.7"),
        ),
        (
            "FROM ubuntu:18.04\nRUN apt install python3-pip\n"
            "RUN curl -so m.sh https://example.org/Miniconda3-py39_4.9.2-Linux-x86_64.sh\n"
            "RUN sh m.sh && conda install pytorch=1.8.1 cudatoolkit=10.2 -c pytorch",
            ("pytorch", "1.8.1", "10.2", "3.9"),
        ),
        (
            "FROM pytorch/pytorch:1.4-cuda10.1-cudnn7-runtime\nRUN pip install torch==1.5.0",
            ("pytorch", "1.5.0", "10.1", "3.7"),
        ),
    ],
)
def test_what_a_base_brings(tmp_path, lines, stack):
    assert built(tmp_path, lines, base="").stack == stack


def test_a_devel_base_means_nvcc_and_the_cpu_flavour_needs_none(tmp_path):
    found = built(tmp_path, "FROM pytorch/pytorch:1.6.0-cuda10.1-cudnn7-devel", base="")
    assert found.recipe["nvcc"] is True
    plan = make_plan(parse_recipe(found.proposal.text, "r", None), Flavour.CPU)
    assert (plan.base, plan.nvcc) == (Base.NONE, None)


@pytest.mark.parametrize(
    ("lines", "pip"),
    [
        ("ARG V=1.4.1\nENV S=${V}\nRUN pip install scipy==$S", ["scipy==1.4.1"]),
        ("ARG V=1.4.1\nRUN pip install scipy==${V%.*}.*", ["scipy==1.4.*"]),
        ("ARG V\nRUN pip install scipy==$V", ["scipy"]),
        ('RUN P="python3 -m pip --no-cache-dir install" && $P six', ["six"]),
        ('ENV P="sudo -H /opt/conda/bin/pip install"\nRUN $P six', ["six"]),
        ('RUN ["pip", "install", "six"]', ["six"]),
        ('RUN ["bash", "-lc", "source activate x && pip install six"]', ["six"]),
        ("RUN conda run -n x python -m pip install six", ["six"]),
        ("RUN uv pip install --system six", ["six"]),
        ("RUN <<EOF\nset -e\npip install six\nEOF", ["six"]),
        ("COPY <<EOF /r.txt\nsix==1.12.0\nEOF\nRUN pip install -r /r.txt", ["six==1.12.0"]),
        ("run pip install \\ \n# why\n\n  six \\\r\n  tqdm", ["six", "tqdm"]),
        ("RUN pip install scipy>=1.4 six > /dev/null 2>&1", ["scipy>=1.4", "six"]),
        ("RUN for p in six tqdm; do pip install $p; done", ["six", "tqdm"]),
        ('ARG G=1\nRUN if [ "$G" = 0 ]; then pip install a; else pip install six; fi', ["six"]),
        ('ARG G\nRUN [ -n "$G" ] && pip install a || pip install six', ["six"]),
        ("RUN case $TARGETARCH in arm64) pip install a;; *) pip install six;; esac", ["six"]),
        ("RUN pip install six tqdm && pip uninstall -y tqdm", ["six"]),
        ("RUN pip install six==1.10.0\nRUN pip install six==1.12.0", ["six==1.12.0"]),
        ("RUN pip install ruamel.yaml --cache-dir cache --retries 3", ["ruamel-yaml"]),
        ("RUN pip install six==1.10.0 && pip install 'six>=1.9'", ["six==1.10.0"]),
        ("RUN pip install six==1.10.0 && pip install 'six>=1.12'", ["six>=1.12"]),
        ("RUN pip install 'six<1.14' && pip install 'six>=1.9'", ["six>=1.9,<1.14"]),
        ("RUN pip install six `# why` tqdm; python -mpip install yacs", ["six", "tqdm", "yacs"]),
        ("BOGUS line\nRUN pip install six", ["six"]),
        ("RUN apt-get install python3-scipy python3-yaml python3-labtool", ["scipy", "pyyaml"]),
        (f"RUN git clone {TOOL} && pip install -e tool", [f"git+{TOOL}"]),
        (f"RUN git clone {TOOL} && pip install tool", [f"git+{TOOL}"]),
        (
            f"RUN git clone -b v2 --depth 1 {TOOL} x\nWORKDIR x\nRUN pip install .",
            [f"git+{TOOL}@v2"],
        ),
        (
            f"RUN git clone {TOOL} /t && (cd /t && git checkout 1a2b3c4)\n"
            "RUN cd t/api && python setup.py build install",
            [f"git+{TOOL}@1a2b3c4#subdirectory=api"],
        ),
        (f"ADD {TOOL}#v2 /t\nRUN pip install /t", [f"git+{TOOL}@v2"]),
    ],
)
def test_install_commands(tmp_path, lines, pip):
    assert built(tmp_path, lines).pip == pip


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path, encoding):
    text = f"# escape=`\n{BASE}RUN\tpip install `\n\tsix\n".replace("\n", "\r\n")
    assert infer(tmp_path, {"Dockerfile": text.encode(encoding)}).pip == ["six"]


def test_each_package_names_its_own_line(tmp_path):
    text = built(tmp_path, "RUN true && \\\n pip install six \\\n # why\n tqdm").proposal.text
    assert re.findall(r"- (\w+) +# Dockerfile:(\d)", text) == [("six", "4"), ("tqdm", "6")]


@pytest.mark.parametrize(
    "lines",
    [
        "COPY cfg/gpu.list /tmp/r.txt\nRUN pip install -r /tmp/r.txt",
        "WORKDIR /app\nADD . .\nRUN cd cfg && pip install -Ur gpu.list",
        "COPY cfg/*.list /x/\nRUN cat /x/gpu.list | xargs -n 1 pip install",
        "RUN --mount=type=bind,source=cfg,target=/c pip install $(cat /c/gpu.list)",
        "COPY . /app\nRUN bash /app/cfg/go.sh",
    ],
)
def test_a_list_is_found_through_copy_and_workdir(tmp_path, lines):
    files = {"cfg/gpu.list": "six", "cfg/go.sh": 'cd "$(dirname "$0")"\npip install -r gpu.list'}
    assert built(tmp_path, lines, files).pip == ["six"]


def test_only_what_reaches_the_last_stage_counts(tmp_path):
    found = built(
        tmp_path,
        """\
FROM python:3.8 AS docs
RUN pip install sphinx
FROM python:3.8 AS wheels
RUN apt-get install cmake && pip wheel -w /wheels torch==1.7.1 six
FROM python:3.8 AS base
RUN pip install tqdm
FROM base
COPY --from=wheels /wheels /w
COPY --from=docs /html /html
RUN pip install --no-index -f /w /w/*.whl
""",
        base="",
    )
    assert (found.stack[1], found.pip, found.recipe.get("apt")) == ("1.7.1", ["tqdm", "six"], None)
    assert found.warned("Dockerfile:1:", "this stage")
    assert steps(found) == ["Dockerfile:9: COPY --from of html"]


def test_apt_gets_only_names_that_debian_has(tmp_path):
    names = "git=1:2.17 libpng12-dev libav-tools g++-4.8 libz-dev libjasper-dev cuda-cufft-10-1"
    found = built(tmp_path, f"RUN apt-get -o A=b install -y {names}")
    assert found.recipe["apt"] == ["git", "libpng-dev", "ffmpeg", "g++", "zlib1g-dev"]
    assert found.warned("libjasper-dev", "Debian 12")
    assert found.stack[2] == "10.1"


def test_each_new_name_is_a_package_of_debians():
    assert [n for n in shell_tables().apt_renamed.values() if debian_names().get(n) != n] == []


def test_variables_that_would_break_the_image_are_named(tmp_path):
    found = built(
        tmp_path,
        "ENV PATH=/x:$PATH CUDA_HOME=/cuda TORCH_HOME=/cache LANG=en_US.UTF-8\n"
        'ENV MUJOCO_GL egl\nENV A="b c" TOKENIZERS_PARALLELISM=false NO=1',
    )
    assert found.recipe["env"] == {
        "LANG": "C.UTF-8",
        "MUJOCO_GL": "egl",
        "A": "b c",
        "TOKENIZERS_PARALLELISM": "false",
        "NO": "1",
    }
    assert all(found.warned("Dockerfile:3", name) for name in ("PATH", "CUDA_HOME", "TORCH_HOME"))


@pytest.mark.parametrize(
    "lines",
    [
        "ENV WANDB_API_KEY=hunter2",
        "ENV https_proxy hunter2.example.org:3128",
        "ENV UPSTREAM=hunter2.example.org:3128",
        "ENV DB=me:hunter2@db",
        "ARG GH_TOKEN=hunter2\nENV A=$GH_TOKEN\nRUN pip install $GH_TOKEN",
        "RUN wandb login hunter2 && curl -u me:hunter2 -x hunter2 https://example.org/a",
        "RUN echo me:hunter2 > /root/.netrc && python get.py --key hunter2",
        "RUN pip install --proxy hunter2:80 six",
        "RUN git clone https://me:hunter2@example.org/a/b.git && pip install ./b",
        "RUN git clone https://hunter2@example.org/a/b.git?token=hunter2",
        "ADD https://example.org/a.tgz?token=hunter2 /",
        "FROM hunter2.example.org:5000/lab/pytorch:1.7.1",
    ],
)
def test_no_login_token_or_proxy_is_copied(tmp_path, lines):
    assert "hunter2" not in repr(built(tmp_path, lines).proposal).replace(str(tmp_path), "")


def test_a_step_that_is_not_carried_over_is_named_in_the_recipe(tmp_path):
    found = built(
        tmp_path,
        f"RUN git clone {TOOL} && cd tool && \\\n make install\nRUN python get_weights.py\n"
        "RUN pip install -e missing\nRUN pip install -r missing.txt\nEXPOSE 80\nRUN rm -r /x",
    )
    assert steps(found) == [
        "Dockerfile:3: the clone of tool",
        "Dockerfile:4: make install",
        "Dockerfile:5: python get_weights.py",
        "Dockerfile:6: the install of the folder missing",
        "Dockerfile:7: the list missing.txt",
    ]
    assert found.pip == []
    assert found.warned("Dockerfile:8", "EXPOSE")
    assert found.warned("Dockerfile:9", "RUN")


def test_shell_that_does_not_parse_is_named(tmp_path):
    assert steps(built(tmp_path, "RUN echo 'a && pip install six")) == [
        "Dockerfile:3: shell that does not parse"
    ]


def test_the_projects_own_clone_is_no_requirement(tmp_path):
    found = built(tmp_path, f"RUN git clone {TOOL} && pip install ./tool", {"tool/__init__.py": ""})
    assert not any("git+" in entry for entry in found.pip)


def test_its_packages_add_to_a_list_and_complete_it(tmp_path):
    lines = "RUN pip install six==1.12.0 scipy==1.4.1 tqdm && pip uninstall pillow"
    found = built(tmp_path, lines, {"requirements.txt": "torch\nsix\nscipy==1.5.0\npillow"})
    assert (found.stack[1], found.pip) == ("1.7.1", ["six==1.12.0", "scipy==1.5.0", "tqdm"])
    assert found.warned("scipy==1.4.1", "requirements.txt:3")
    assert found.warned("pillow", "uninstalls")


@pytest.mark.parametrize(
    "source", ["labtool -i https://example.org/s", "/labtool-1.0-py3-none-any.whl"]
)
def test_beside_a_list_its_private_package_is_left_out(tmp_path, source):
    found = built(tmp_path, f"RUN pip install {source}", {"requirements.txt": "torch"})
    assert found.pip == []
    assert found.warned("Dockerfile:3", "Left out labtool", "private")


def test_of_several_the_one_for_the_gpu_is_read(tmp_path):
    files = {
        "Dockerfile.cpu": "FROM tensorflow/tensorflow:1.12.0-py3",
        "docker/gpu.Dockerfile": "FROM tensorflow/tensorflow:1.14.0-gpu-py3",
        "web/Dockerfile": "FROM node\nRUN apt-get install nginx",
    }
    found = infer(tmp_path, files)
    assert found.stack[1] == "1.14.0"
    assert found.warned("Did not use Dockerfile.cpu")
    assert found.warned("Did not use web/Dockerfile")


PIECES = [
    *("\nRUN ", "\nENV ", "\nARG ", "\nCOPY ", "\nADD ", "\nFROM ", "\nWORKDIR ", "\\\n", "\n"),
    *("pip install ", "conda env ", "apt install ", "git clone ", "git checkout ", "cd ", "wget "),
    *(
        "bash -c ",
        "python ",
        "sudo ",
        "xargs ",
        "sed ",
        "mv ",
        "conda run ",
        "-m pip ",
        "-e ",
        "-r ",
    ),
    *("if ", "then ", "; fi", "for a in ", "; do ", "; done", "f() { ", "; }", "<<E ", "E", "as "),
    *("--from=0 ", "a", "a=", "$a", "${a", "1.2", "cuda:", "://", ".git", "\0", "\xe9", "..", " "),
    *"\"'`$()[]{}*&|<>/.=:@#-,",
]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=25))
def test_any_text_gives_only_lines_of_its_own(tmp_path_factory, pieces):
    file = tmp_path_factory.getbasetemp() / "Dockerfile"
    text = "FROM ubuntu\nRUN " + "".join(pieces).replace("\0", "")
    file.write_text(text)
    image = read_dockerfile(open_project(file, Notes()), "Dockerfile")
    for each in (*image.steps, *image.found.dependencies, *image.found.apt):
        assert 1 <= each.where.line <= text.count("\n") + 1
