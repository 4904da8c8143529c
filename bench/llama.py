"""Runs llama-bench on SmolLM2 at Q4_0, with the back end and on each build of ggml without it.

It also compares their peak memory, and their KL divergence from the f16 model.
"""

import json
import os
import random
import re
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from bench import timing
from support import command

STOCK = "llama.cpp"
# Each is the options of llama-bench, and the tokens that it times.
WORK = {
    "prefill": ("-p 512 -n 0 -r 2", 512),
    "decoding": ("-p 0 -n 64 -r 3", 64),
    "decoding-at-4096": ("-p 0 -n 16 -d 4096 -r 3", 16),
}


@dataclass
class Host:
    builds: Path

    def environments(self) -> dict[str, dict[str, str]]:
        """The stock build has g++ and OpenMP. The other has clang and ggml's own threads."""
        backend = self.builds / "default/integrations/ggml/libggml-lanewise.so"
        return {
            timing.OURS: {"GGML_BACKEND_PATH": str(backend), "LLAMA_ARG_DEVICE": "LANEWISE"},
            STOCK: {},
            f"{STOCK} by clang": {"LD_LIBRARY_PATH": str(self.builds / "downloads/ggml/clang/src")},
        }

    def run(self, who: str, program: str, model: str, *arguments: str) -> tuple[str, int]:
        """Its standard output, and its peak resident size."""
        path = self.builds / f"downloads/smollm2/{model}.gguf"
        line = [str(self.builds / "llama/bin" / program), "-m", str(path), *arguments]
        inherited = {
            k: x for k, x in os.environ.items() if k not in self.environments()[timing.OURS]
        }
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
            child = subprocess.Popen(
                line, env=inherited | self.environments()[who], stdout=output, stderr=log
            )
            _, child.returncode, usage = os.wait4(child.pid, 0)
            output.seek(0)
            log.seek(0)
            if child.returncode != 0:
                raise SystemExit(f"{program} failed on {who}:\n{log.read()[-2000:]}")
            return output.read(), usage.ru_maxrss

    def divergences(self) -> dict[str, float]:
        text = self.builds / "downloads/llama.cpp/docs/build.md"
        with tempfile.NamedTemporaryFile() as logits:
            options = "-f", str(text), "--chunks", "8", "--kl-divergence-base", logits.name
            self.run(STOCK, "llama-perplexity", "f16", *options)
            reports = {
                who: self.run(who, "llama-perplexity", "Q4_0", *options, "--kl-divergence")[0]
                for who in (timing.OURS, STOCK)
            }
        return {who: float(re.findall(r"Mean +KLD: +(\S+)", x)[0]) for who, x in reports.items()}


def main() -> None:
    parser = timing.options(__doc__, rounds=3, threads="1,2")
    parser.add_argument("builds", type=Path, help="the folder that tools/dev builds in")
    parser.add_argument("isa", help="the one that lanewise uses here")
    arguments = parser.parse_args()
    host = Host(arguments.builds)
    names = list(host.environments())
    source = next((host.builds / "downloads/llama.cpp").glob(".from-*")).name.removeprefix(".from-")
    results = timing.Results(arguments.json, {STOCK: f"from llama-cpp-python {source}"})

    divergence = host.divergences()
    print("KL divergence:", *(f"{who} {x:.5f}" for who, x in divergence.items()), sep="  ")
    threads = ",".join(map(str, arguments.threads))
    for name, (options, tokens) in WORK.items():
        times: dict[int, timing.Times] = defaultdict(lambda: defaultdict(list))
        memory = {}
        for _ in range(arguments.rounds):
            for who in random.sample(names, len(names)):
                line = *options.split(), "-t", threads, "-o", "json"
                output, memory[who] = host.run(who, "llama-bench", "Q4_0", *line)
                for row in json.loads(output):
                    times[row["n_threads"]][who].append(row["avg_ns"] / 1e9 / tokens)
        more = {
            "memory": memory[timing.OURS] / memory[STOCK],
            "divergence": divergence[timing.OURS] / divergence[STOCK],
        }
        for count, each in times.items():
            results.add(name, "smollm2,q4_0", arguments.isa, count, each, **more)
        print(f"{name}: {more['memory']:.2f}x the memory")


if __name__ == "__main__":
    command.run(main)
