"""Time `fairseq-pivot serve` beside `translate` and LibreTranslate, and print a Markdown table.

    python benchmarks/serving.py BUNDLE TEXT [--libretranslate PROGRAM]

PROGRAM is `libretranslate` in an environment of its own. It gets the same model, through
`convert`, and the same beam size. The clients run on this machine, so their work counts against
each server. Memory and CPU time are read from /proc, as on Linux.
"""

import argparse
import asyncio
import json
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from joblib import cpu_count
from timing import BIN, Run, run
from translation import BEAM, read, translate, write

from fairseq_pivot.inference import bundle

HOST = "127.0.0.1"
CLIENTS = 32
WARM_UP = 50  # lines
# Clients, lines in each request, and the share of the text that they send.
LOADS = ((1, 1, 0.1), (CLIENTS, 1, 1), (4, 20, 1))


@contextmanager
def server(*command: object, **environment: object) -> Iterator[tuple[int, int]]:
    """The port and the process id of a server that takes `--host` and `--port`."""
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(
        [*map(str, command), "--host", HOST, "--port", str(port)],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            while process.poll() is None:
                with suppress(ConnectionError), socket.create_connection((HOST, port)):
                    break
                time.sleep(0.1)
            else:
                sys.exit(f"{command[0]} did not start.")
            yield port, process.pid
        finally:
            process.terminate()


async def load(
    port: int, languages: dict[str, str], lines: Sequence[str], clients: int, size: int
) -> tuple[list[str | None], list[float]]:
    """Each line's translation, or None if its request failed; and each request's seconds."""
    starts = iter(range(0, len(lines), size))
    found: list[str | None] = [None] * len(lines)
    waits = []

    async def client() -> None:
        """Sends its next request once it has an answer. A library's client would need a core."""
        reader, writer = await asyncio.open_connection(HOST, port)
        for start in starts:
            q = lines[start] if size == 1 else lines[start : start + size]
            body = json.dumps({"q": q, **languages})
            sent = time.perf_counter()
            writer.write(
                f"POST /translate HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: application/json\r\n"
                f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            head = await reader.readuntil(b"\r\n\r\n")
            answer = await reader.readexactly(int(re.search(rb"(?i)-length: (\d+)", head)[1]))
            waits.append(time.perf_counter() - sent)
            if head.split()[1] == b"200":
                text = json.loads(answer)["translatedText"]
                found[start : start + size] = [text] if size == 1 else text
        writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    return found, waits


def megabytes(process: int) -> int:
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process}/status").read_text())[1]) // 1024


def cpu_seconds(process: int) -> float:
    user, system = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def translation_seconds(model: Path, text: Path) -> tuple[Run, float]:
    """A run of `translate`, and its CPU time."""
    before, done, after = os.times(), translate(model, text), os.times()
    return done, sum(after[2:4]) - sum(before[2:4])


def argos_environment(model: Path, scratch: Path) -> dict[str, object]:
    """Variables under which LibreTranslate has `model`, and downloads nothing."""
    packages, file = scratch / "packages", scratch / "model.argosmodel"
    run(BIN / "fairseq-pivot", "convert", model, "--to", "argos", "--out", file)
    zipfile.ZipFile(file).extractall(packages)
    # With fewer than two packages it would fetch all the public ones. The second is never used.
    second = shutil.copytree(next(packages.iterdir()), packages / "unused") / "metadata.json"
    facts = json.loads(second.read_bytes())
    second.write_text(json.dumps(facts | {"to_code": "eo", "to_name": "Esperanto"}))
    return {
        **{f"XDG_{kind}_HOME": scratch / kind for kind in ("CACHE", "CONFIG", "DATA")},
        "ARGOS_PACKAGE_INDEX": scratch.as_uri(),
        "ARGOS_PACKAGES_DIR": packages,
        "ARGOS_BEAM_SIZE": BEAM,
    }


def rows(model: Path, lines: list[str], peer: Path | None, rounds: int) -> Iterator[list[object]]:
    manifest = bundle.Manifest.read(model)
    languages = {"source": manifest.source_lang, "target": manifest.target_lang}
    file = write(Path("text"), lines)
    start_up = translation_seconds(model, write(Path("line"), lines[:1]))[1]
    runs, seconds = zip(*(translation_seconds(model, file) for _ in range(rounds)), strict=True)
    # The start-up is left out, as it is for the servers.
    on_file = statistics.median(len(lines) / (r.arrivals[-1] - r.arrivals[0]) for r in runs)
    cost = 1000 * (statistics.median(seconds) - start_up) / len(lines)
    row = ["`translate`", "a file", f"{on_file:,.0f}", "100%", f"{cost:.1f}"]
    yield [*row, *[""] * 4, f"{runs[0].megabytes:.0f}"]

    servers = {"`serve`": server(BIN / "fairseq-pivot", "serve", model, "--beam", BEAM)}
    if peer:
        plain = argos_environment(model, Path.cwd())
        tuned = {"COMPUTE_TYPE": "int8", "INTER_THREADS": cpu_count(), "INTRA_THREADS": 1}
        servers["LibreTranslate, tuned"] = server(
            peer, **plain, **{f"ARGOS_{name}": value for name, value in tuned.items()}
        )
        servers["LibreTranslate"] = server(peer, **plain)
    for name, started in servers.items():
        with started as (port, process):
            asyncio.run(load(port, languages, lines[-WARM_UP:], 1, 1))
            for clients, size, share in LOADS:
                sent = lines[: int(share * len(lines))]
                speeds, memory, waits, failed, changed = [], [], [], 0, 0
                cpu_before = cpu_seconds(process)
                for _ in range(rounds if name == "`serve`" else 1):
                    began = time.perf_counter()
                    found, own_waits = asyncio.run(load(port, languages, sent, clients, size))
                    speeds.append(len(sent) / (time.perf_counter() - began))
                    memory.append(megabytes(process))
                    waits += own_waits
                    failed += found.count(None)
                    changed += sum(a != b for a, b in zip(found, runs[0].lines, strict=False))
                cost = 1000 * (cpu_seconds(process) - cpu_before) / len(sent) / len(speeds)
                speed, centiles = statistics.median(speeds), statistics.quantiles(waits, n=100)
                yield [
                    *(name, f"{clients} x {size}", f"{speed:,.0f}", f"{speed / on_file:.0%}"),
                    *(f"{cost:.1f}", f"{1000 * centiles[49]:.0f}", f"{1000 * centiles[98]:.0f}"),
                    *(failed, changed, ", ".join(map(str, memory))),
                ]


def main() -> None:
    def absolute(path: str) -> Path:
        return Path(path).absolute()

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bundle", type=absolute)
    parser.add_argument("text", help="sentences in the source language, one a line")
    parser.add_argument("--lines", type=int, default=3000, help="how many different ones to send")
    parser.add_argument("--rounds", type=int, default=3, help="for translate and serve")
    parser.add_argument("--libretranslate", type=absolute, metavar="PROGRAM")
    options = parser.parse_args()
    lines = list(dict.fromkeys(filter(None, read(options.text))))[: options.lines]
    header = ["", "Clients x lines", "Lines a second", "Of `translate`", "CPU ms a line"]
    header += ["Median ms", "99% ms", "Failed", "Unlike `translate`", "MB after each round"]
    print(f"{len(lines):,} lines, beam {BEAM}, {cpu_count()} cores:\n")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # LibreTranslate writes into the working folder
        measured = rows(options.bundle, lines, options.libretranslate, options.rounds)
        for row in chain([header, ["---"] * len(header)], measured):  # each as soon as it is known
            print("|", " | ".join(map(str, row)), "|", flush=True)


if __name__ == "__main__":
    main()
