"""Fuzz the parsers, one after another. What was learnt, and any input that fails, is kept in build/fuzz."""

import argparse
import gc
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.fuzz import libfuzzer, seeds
from tests.fuzz.targets import TARGETS

KEPT = libfuzzer.ROOT.parent / "fuzz"
# A request for a huge value fails at once, which also tries the way out. --replay shows where a block came from.
QUICKER = ":max_allocation_size_mb=32:malloc_context_size=0:quarantine_size_mb=4"


def fuzz(name, seconds):
    corpus = KEPT / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(getattr(seeds, name)()):
        (corpus / f"seed-{number}").write_bytes(seed)
    (KEPT / "words").write_text(seeds.words())
    flags = {
        "max_total_time": seconds,
        "artifact_prefix": f"{corpus}-",
        "dict": KEPT / "words",
        "max_len": 1024 if name == "requests" else 0,  # 0 leaves it to the longest seed
        "timeout": 20,
        "detect_leaks": 0,
        "entropic": 0,  # its bookkeeping takes longer than a target that reaches thousands of edges
        "print_funcs": 0,
        "print_final_stats": 1,
    }
    gc.freeze()  # so that looking for leaks does not walk every module
    return libfuzzer.run(TARGETS[name], [corpus, *(f"-{flag}={value}" for flag, value in flags.items())])


parser = argparse.ArgumentParser("make fuzz ARGS=", description=__doc__)
parser.add_argument("targets", nargs="*", default=list(TARGETS), help=f"some of {', '.join(TARGETS)}")
parser.add_argument("--seconds", type=int, default=300, help="for each target (default: 300)")
parser.add_argument("--replay", type=Path, help="run the target on this one input")
parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
options = parser.parse_args()
if unknown := set(options.targets) - set(TARGETS):
    parser.error(f"no such target: {unknown.pop()}")

for name in options.targets:
    if options.replay:
        TARGETS[name](options.replay.read_bytes())
    elif options.here:
        fuzz(name, options.seconds)
    else:  # libFuzzer ends its process, and so needs one for each target
        print(f"Fuzzing {name} for {options.seconds} s", flush=True)
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            limits = {"TMPDIR": folder, "ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + QUICKER}
            command = [sys.executable, "-m", "tests.fuzz", name, "--seconds", str(options.seconds), "--here"]
            if subprocess.call(command, env=os.environ | limits):
                sys.exit(f"{name} failed")
