"""Compare a dry run's estimate with the run itself.

python benchmarks/estimate.py CONFIG [key.sub=value ...]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from fairseq_pivot.experiment.console import duration
from fairseq_pivot.files import read_json
from fairseq_pivot.room import shown_bytes


def disk_bytes(folder: Path) -> int:
    used = subprocess.run(["du", "-sk", folder], capture_output=True, text=True, check=False)
    return 1024 * int(used.stdout.split()[0])


def main(config: str, *overrides: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        command = [sys.executable, "-m", "fairseq_pivot", "run", config, "--out", out, *overrides]
        started = time.monotonic()
        estimate = subprocess.check_output([*command, "--dry-run"], text=True).splitlines()[-1]
        print(f"{estimate} The dry run took {duration(time.monotonic() - started)}.", flush=True)

        before, most, started = disk_bytes(out), 0, time.monotonic()
        with subprocess.Popen(command, stdout=sys.stderr) as process:
            while process.poll() is None:
                most = max(most, disk_bytes(out) - before)
                time.sleep(0.5)
        if process.returncode:
            sys.exit("The run has failed.")
        largest = max(read_json(done)["peak_bytes"] for done in out.glob("steps/*/done.json"))
        print(
            f"Real: {duration(time.monotonic() - started)}, {shown_bytes(largest)} of memory in "
            f"the largest step, and {shown_bytes(most)} of disk."
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
