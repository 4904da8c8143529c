"""Running llama.cpp's programs, with the back end or without it."""

import os
import subprocess
from pathlib import Path

import numpy as np

BUILDS = Path(os.environ["LANEWISE_BUILDS"])
PROGRAMS = Path(os.environ["LANEWISE_LLAMA"])
BACKEND = BUILDS / "default/integrations/ggml/libggml-lanewise.so"
VARIES = "results may vary"


def environment(ours=True, isa=None):
    variables = {k: x for k, x in os.environ.items() if k != "GGML_BACKEND_PATH"}
    variables["LD_LIBRARY_PATH"] = str(PROGRAMS)
    if ours:
        variables["GGML_BACKEND_PATH"] = str(BACKEND)
    return variables | ({"LANEWISE_MAX_ISA": isa} if isa else {})


def decode(model, tokens, history="alone", batch=512, threads=1, cache="f16", **where):
    """The finished process of logits.cc."""
    line = [BUILDS / "default/bin/llama_logits", model, tokens, history, batch, threads, cache]
    return subprocess.run(
        list(map(str, line)), env=environment(**where), capture_output=True, check=False
    )


def logits(model, tokens, *arguments, **options):
    """Nothing may have stayed with ggml."""
    result = decode(model, tokens, *arguments, **options)
    log = result.stderr.decode(errors="replace")
    assert result.returncode == 0, log[-2000:]
    assert VARIES not in log, log[log.index(VARIES) :][:500]
    values = np.frombuffer(result.stdout, np.float32).reshape(tokens, -1)
    assert np.isfinite(values).all()
    return values


def distance(got, want):
    return np.linalg.norm(got - want) / np.linalg.norm(want)
