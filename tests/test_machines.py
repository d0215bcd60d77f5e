"""GPUs and memory limits, with stand-ins for the hardware."""

import os
import subprocess
import sys
from pathlib import Path

import ctranslate2
import pytest
from toy import ENVIRONMENT, call

from fairseq_pivot import PivotError, Translator
from fairseq_pivot.experiment.execution.machine import Machine
from fairseq_pivot.gpus import find_gpus
from fairseq_pivot.inference.devices import CPU, Device, load_on
from fairseq_pivot.room import memory_bytes

ROOT = Path(__file__).parents[1]
BUNDLE = ROOT / "tests/stored/format-1/bundle"
# As much of torch as the trial calls. Of three cards, the first fails as a V100 does with CUDA 13.
TORCH = """
from types import SimpleNamespace as Space
import numpy
__version__, float16 = "2.13.0", "float16"
backends = Space(cuda=Space(is_built=lambda: True))
cuda = Space(
    device_count=lambda: 3,
    get_device_properties=lambda index: Space(total_memory=index * 10**10),
    DeferredCudaCallError=KeyError,
)
def ones(*shape, dtype, device):
    if device == "cuda:0":
        raise RuntimeError("CUDA error: no kernel image is available for the device\\nSearch for")
    return numpy.ones(shape, dtype)
"""
without_a_gpu = pytest.mark.skipif(ctranslate2.get_cuda_device_count() > 0, reason="it would work")


@pytest.fixture
def driver(tmp_path, monkeypatch):
    """A folder on the path and on Python's, with an nvidia-smi that lists a GPU."""
    (tool := tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho GPU 0\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path), ENVIRONMENT["PATH"]]))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,GPU-b,6")
    return tmp_path


def test_a_gpu_that_torch_counts_but_cannot_use_is_left_out_with_the_reason(driver, capsys):
    (driver / "torch.py").write_text(TORCH)
    machine = Machine.detect()
    assert (machine.gpus, machine.gpu_memory) == (("GPU-b", "6"), 10**10)
    told = capsys.readouterr().out
    assert "GPU 4 is not used, since torch 2.13.0 fails on it: CUDA error: no kernel image" in told
    assert "CUDA 12.6" in told


@without_a_gpu
def test_the_real_torch_is_tried(driver):
    usable, (problem, *_) = find_gpus()
    assert not usable
    assert "No GPU is used, since torch" in problem


def test_a_crash_in_the_trial_leaves_the_cpu(driver):
    (driver / "torch.py").write_text("raise ImportError('libcudnn.so.9: no such file')")
    problem = "No GPU is used, since trying them failed: ImportError: libcudnn.so.9: no such file"
    assert find_gpus() == ({}, [problem])


def test_a_login_node_with_the_tool_and_no_gpu_says_nothing(driver):
    (driver / "nvidia-smi").write_text("#!/bin/sh\nexit 6\n")
    assert find_gpus() == ({}, [])


def test_the_scripts_show_fairseq_one_gpu_that_works(driver):
    (driver / "torch.py").write_text(TORCH)
    (driver / "settings.sh").touch()
    script = 'source "$0"; echo "${DEVICE_FLAGS[*]} on $(printenv CUDA_VISIBLE_DEVICES)"'
    path = {"PATH": os.environ["PATH"]}
    output = call("bash", "-c", script, ROOT / "shell/common.sh", driver, env=path)
    assert "GPU 4 is not used" in output
    assert output.splitlines()[-1] == "--fp16 on GPU-b"


@pytest.mark.skipif(sys.platform != "linux", reason="CUDA's packages are for Linux")
def test_pips_cublas_is_found_by_its_name_as_ctranslate2_asks_for_it(tmp_path):
    (folder := tmp_path / "nvidia/cublas/lib").mkdir(parents=True)
    for name in ("libcublasLt.so.12", "libcublas.so.12"):
        build = ["cc", "-shared", "-xc", "-", f"-Wl,-soname,{name}", "-o", folder / name]
        subprocess.run(build, input=b"int ours() { return 12; }", check=True)
    program = f"""
import ctypes, sys
from fairseq_pivot.inference.devices import load_cublas
sys.path.insert(0, {str(tmp_path)!r})
print(load_cublas(), ctypes.CDLL("libcublas.so.12").ours())"""
    assert call(sys.executable, "-c", program) == "True 12\n"


@without_a_gpu
def test_a_gpu_that_fails_gives_way_to_the_cpu_unless_it_was_asked_for(monkeypatch, caplog):
    expected = Translator(BUNDLE, device="cpu").translate(["Le chat dort."])
    monkeypatch.setattr("ctranslate2.get_cuda_device_count", lambda: 1)
    assert Translator(BUNDLE).translate(["Le chat dort."]) == expected
    assert "Translating on the CPU, since the GPU failed" in caplog.text
    with pytest.raises(PivotError, match="The GPU failed"):
        Translator(BUNDLE, device="cuda")


def test_a_missing_cublas_gets_the_line_that_installs_it(monkeypatch):
    def load(device):
        assert device == Device("cuda", 1)
        raise RuntimeError("Library libcublas.so.12 is not found or cannot be loaded")

    monkeypatch.setattr("ctranslate2.get_cuda_device_count", lambda: 2)
    with pytest.raises(PivotError, match=r"pip install 'fairseq-pivot\[cuda\]'"):
        load_on("cuda:1", load)


def test_a_gpu_gets_one_worker_however_many_threads_there_are():
    assert (Device("cuda").workers(64), CPU.workers(64)) == (1, 64)


@pytest.mark.parametrize(
    ("listing", "limits"),
    [
        ("0::/", {"memory.max": 10**8}),  # a container
        ("0::/job/step/task", {"job/step/task/memory.max": "max", "job/memory.max": 10**8}),
        ("4:memory:/slurm/job\n3:cpu:/", {"memory/slurm/job/memory.limit_in_bytes": 10**8}),
        ("4:memory:/docker/name", {"memory/memory.limit_in_bytes": 10**8}),
    ],
)
def test_the_memory_is_that_of_the_tightest_control_group(tmp_path, listing, limits):
    assert memory_bytes(tmp_path) > 10**8
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    for name, content in (files | {"proc/self/cgroup": listing}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert memory_bytes(tmp_path) == 10**8
