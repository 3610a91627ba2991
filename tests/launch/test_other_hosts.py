"""An engine over ssh or by a context, damaged Docker files, and the way that Windows takes."""

import hashlib
import json
import os
import shutil
import subprocess
import sys

import pytest

from cudakiln.engine.job import Job
from cudakiln.launch import session
from cudakiln.launch.mount_hints import JobFolders
from cudakiln.launch.prepare import Launch
from cudakiln.model.command import Command, User
from cudakiln.settings import load_settings
from share.promises.test_promises import LABELS, stored
from support.cli import cudakiln
from support.needs import require_root_and
from support.nvidia_stand_ins import card, stand_in_smi
from support.private_engine import private_engine
from support.processes import start
from support.server import closed_port
from support.shell_image import shell_image


@pytest.fixture
def server(lab, tmp_path):
    """A real sshd on loopback, known to ssh only by an alias. Only its side has an nvidia-smi."""
    require_root_and("sshd", "ssh", "ssh-keygen", "docker")
    folder, port = tmp_path / "ssh", closed_port()
    (folder / "bin").mkdir(parents=True)
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"], check=True
    )
    path = stand_in_smi(folder / "far", [card(0, used=9000), card(1)])
    (folder / "sshd").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/key\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {folder}/key.pub\nPasswordAuthentication no\nUsePAM yes\n"
        f"SetEnv HOME={folder} DOCKER_HOST={lab.private.host}\n"
        f'ForceCommand PATH="{path}" sh -c "$SSH_ORIGINAL_COMMAND"\n'
    )
    (folder / "config").write_text(
        f"Host GpuBox\nHostName 127.0.0.1\nPort {port}\nIdentityFile {folder}/key\nBatchMode yes\n"
        f"UserKnownHostsFile {folder}/known\nStrictHostKeyChecking accept-new\n"
        "KexAlgorithms curve25519-sha256\n"
    )
    # ssh finds its config through the password file, so this points it at the test's own.
    wrapper = folder / "bin" / "ssh"
    wrapper.write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F {folder}/config "$@"\n')
    wrapper.chmod(0o755)
    os.makedirs("/run/sshd", exist_ok=True)  # noqa: PTH103
    sshd = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    with subprocess.Popen(
        [sshd, "-D", "-e", "-f", folder / "sshd"], stderr=subprocess.PIPE
    ) as daemon:
        try:
            assert b"listening" in daemon.stderr.readline()
            yield {"DOCKER_HOST": "ssh://GpuBox", "PATH": f"{wrapper.parent}:{os.environ['PATH']}"}
        finally:
            daemon.terminate()


def test_over_ssh_a_folder_takes_the_flavour_of_the_server(server, tmp_path):
    (tmp_path / "paper.yaml").write_text("frameworks: {pytorch: 1.7.1}")
    assert cudakiln("plan", tmp_path, "--json", env=server).ok().json["cuda"] == "10.2"


def test_over_ssh_the_cards_the_home_and_the_folders_are_the_servers(lab, run, server, tmp_path):
    project = tmp_path / "on server"
    project.mkdir()
    script = "cat > ~/kept; pwd; exit 4"
    done = run(script, "--gpus=auto", "-v", f"{project}:/project", env=server, input="sent")
    assert (done.status, done.stdout) == (4, "/project\n"), done.stderr
    assert "the current folder is not mounted" in done.stderr
    assert [call["env"]["NVIDIA_VISIBLE_DEVICES"] for call in lab.toolkit.received()] == ["1"]
    (kept,) = (tmp_path / "ssh").glob(".local/share/cudakiln/homes/*/*/home/kept")
    assert kept.read_text() == "sent"


@pytest.mark.catalog
def test_over_ssh_a_job_is_detached_and_an_earlier_home_is_brought(lab, run, server, tmp_path):
    old = tmp_path / "ssh/.local/share/cudakiln/homes/root/thesis-00000000000a/home"
    old.mkdir(parents=True)
    (old / "weights").write_text("old\n")
    shell_image(lab.private.engine, "thesis", labels=LABELS["thesis"][0])
    script = "trap 'echo saved; exit 5' TERM; cat ~/weights; while :; do sleep .1; done"
    recipe = stored("thesis", tmp_path)
    name = run(script, "--cpu", "--detach", image=recipe, env=server).ok().stdout.strip()
    following = start("attach", name, env=server)
    assert following.stdout.readline() == "old\n"
    elsewhere = server | {"XDG_DATA_HOME": tmp_path / "another laptop"}
    assert "status 5" in cudakiln("attach", name, "--stop", env=elsewhere).ok().stderr
    following.communicate(timeout=60)
    assert cudakiln("attach", name, env=elsewhere).stdout.endswith("saved\n")


@pytest.mark.catalog
def test_over_tcp_the_home_lasts_in_a_volume_and_the_cpu_must_be_asked_for(lab, run):
    with private_engine() as far:
        (bridge,) = far.engine.api.inspect_network("bridge")["IPAM"]["Config"]
        address = f"tcp://{bridge['Gateway']}:{closed_port()}"
        far.stop()
        far.also_listen(address)
        far.start()
        there = {"env": {"DOCKER_HOST": address, "no_proxy": "*"}, "image": shell_image(far.engine)}
        assert run("true", **there).status == 3
        run("echo kept > ~/weights", "--gpus=none", **there).ok()
        assert run("cat ~/weights", "--gpus=none", **there).ok().stdout == "kept\n"


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("ssh://127.0.0.1:{port}", "refused"),
        ("ssh://", "names no host"),
        ("tcp://127.0.0.1:{port}", "refused"),
        ("unix://{folder}/none.sock", "No such file"),
        ("ftp://127.0.0.1", "ftp"),
    ],
)
def test_an_engine_that_does_not_answer_is_named_with_the_reason(address, message, tmp_path):
    if address.startswith("ssh"):
        require_root_and("ssh")
    address = address.format(port=closed_port(), folder=tmp_path)
    done = cudakiln("run", "theano-cuda10", env={"DOCKER_HOST": address})
    assert (done.status, address in done.stderr, message in done.stderr) == (3, True, True), done


def test_a_context_chooses_the_engine_and_a_missing_one_is_refused(lab, run, tmp_path):
    meta = tmp_path / "contexts" / "meta" / hashlib.sha256(b"lab").hexdigest()
    meta.mkdir(parents=True)
    endpoints = {"docker": {"Host": lab.private.host, "SkipTLSVerify": False}}
    (meta / "meta.json").write_text(
        json.dumps({"Name": "lab", "Metadata": {}, "Endpoints": endpoints})
    )
    (tmp_path / "config.json").write_text('{"currentContext": "lab"}')
    env = {"DOCKER_HOST": "", "DOCKER_CONTEXT": "", "DOCKER_CONFIG": tmp_path}
    assert run("echo there", env=env).ok().stdout == "there\n"
    missing = run("true", env=env | {"DOCKER_CONTEXT": "gone"})
    assert (missing.status, "context gone is missing" in missing.stderr) == (3, True)


@pytest.mark.parametrize(
    "text",
    [
        '{"auths": {"example.org": {"auth": "not base64"}}}',
        '{"auths": {"example.org": 1}}',
        '{"proxies": {"default": 1}}',
        '{"credsStore": "not-installed"}',
        "[1]",
        "{",
    ],
)
def test_a_damaged_docker_config_does_not_stop_a_connection(lab, tmp_path, monkeypatch, text):
    from cudakiln.doctor.machine import check_docker_config
    from cudakiln.engine.client import connect

    (tmp_path / "config.json").write_text(text)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", lab.private.host)
    assert connect().api.ping()
    assert [check.status for check in check_docker_config()] == ["warning"]


def test_handing_over_to_the_docker_program_as_windows_does(lab, run, monkeypatch, capfd):
    require_root_and("docker")
    engine, command = lab.private.engine, ("sh", "-c", "echo $TOKEN; exit 6")
    job = Job(Command(lab.image, command, User(1000, 1000), "/", private_env={"TOKEN": "t"}))
    monkeypatch.setenv("DOCKER_HOST", engine.address)
    monkeypatch.setattr(session, "_WINDOWS", True)
    monkeypatch.setattr("cudakiln.launch.supervisor.needs_program", lambda *_: True)
    around = JobFolders("/", "", ())
    launch = Launch(job, around)
    assert session.run_job(engine, load_settings(), launch).status == 6
    assert capfd.readouterr().out == "t\n"


def test_the_commands_import_without_the_posix_only_modules():
    program = """
import sys, subprocess, getpass, filelock, typer, rich.console
sys.modules.update(dict.fromkeys(["pwd", "grp", "fcntl", "termios", "tty", "pty", "resource"]))
import cudakiln.cli.run, cudakiln.launch.obtain, cudakiln.launch.jobs, cudakiln.doctor.examine
from cudakiln.runner.account import local_account
sys.platform = "win32"
print(local_account().passwd())
"""
    env = os.environ | {"USERNAME": "Li Wei"}
    done = subprocess.run([sys.executable, "-c", program], env=env, capture_output=True, text=True)
    assert "Li_Wei:x:1000:1000:" in done.stdout, done.stderr
