"""Which of this machine's GPUs torch can really train on.

torch counts the GPUs that the driver lists, also where the driver is too old for its CUDA or it has
no code for the card. So each one is tried. `python -m fairseq_pivot.gpus` prints those that work.
"""

import json
import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

_OTHER_BUILD = "A build of torch for CUDA 12.6 suits older cards and drivers."
_SIGNS_OF_AGE = ("no kernel image", "too old", "CUBLAS_STATUS_ARCH_MISMATCH")
# In a process of its own, since torch is slow to import and never gives a GPU's memory back.
_TRIAL = f"import json, {__spec__.name} as gpus; print(json.dumps(gpus.try_gpus()))"


class Gpus(NamedTuple):
    usable: dict[str, int]  # the bytes of each, by its name in CUDA_VISIBLE_DEVICES
    problems: list[str]  # why the others are not used


def find_gpus() -> Gpus:
    """Try each visible GPU."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not _driver_lists_one():
        return Gpus({}, [])
    trial = subprocess.run(
        [sys.executable, "-c", _TRIAL],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if trial.returncode:
        last = trial.stderr.strip().rpartition("\n")[2] or f"exit status {trial.returncode}"
        return Gpus({}, [f"No GPU is used, since trying them failed: {last}"])
    return Gpus(*json.loads(trial.stdout.splitlines()[-1]))


def try_gpus() -> Gpus:
    """Compute on each visible GPU, in this process."""
    import torch

    if not torch.backends.cuda.is_built():
        problem = f"No GPU is used, since torch {torch.__version__} is built without CUDA."
        return Gpus({}, [problem])
    warnings.simplefilter("ignore")  # each of torch's comes with an error below
    count, visible = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.split(",")[:count] if visible else list(map(str, range(count)))
    found = Gpus({}, [] if count else ["No GPU is used, since torch sees none."])
    for index, name in enumerate(names):
        try:
            matrix = torch.ones(8, 8, dtype=torch.float16, device=f"cuda:{index}")
            (matrix @ matrix).sum().item()
            found.usable[name] = torch.cuda.get_device_properties(index).total_memory
        except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
            reason = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
            advice = f" {_OTHER_BUILD}" * any(sign in reason for sign in _SIGNS_OF_AGE)
            found.problems.append(
                f"GPU {name} is not used, since torch {torch.__version__} fails on it: "
                f"{reason}.{advice}"
            )
    return found


def _driver_lists_one() -> bool:
    """A cluster's login node often has the driver's tools and no GPU."""
    return bool(shutil.which("nvidia-smi")) and not subprocess.call(
        ["nvidia-smi", "--list-gpus"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


if __name__ == "__main__":
    usable, problems = find_gpus()
    sys.stderr.writelines(f"{problem}\n" for problem in problems)
    print(",".join(usable))
