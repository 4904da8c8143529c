"""The plug-in as a guest: its threads, its options and its symbols."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime as ort
import pytest
from plugin import DEVICES, LIBRARY, build, normal, session

MODEL = build("(float[m,512] x) => (float[m,512] y) { y = MatMul(x, w) }", w=normal(512, 512))
FEEDS = {"x": normal(512, 512)}


def thread_ids():
    return {int(path.name) for path in Path("/proc/self/task").iterdir()}


def cpu_seconds(thread):
    return int(Path(f"/proc/self/task/{thread}/schedstat").read_text().split()[0]) / 1e9


def symbols(which):
    command = ["nm", "--dynamic", which, "--format=just-symbols", LIBRARY]
    return {name.partition("@")[0] for name in subprocess.check_output(command, text=True).split()}


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_the_only_threads_are_the_runtimes(threads):
    session(MODEL).run(None, FEEDS)
    before = thread_ids()
    ours = session(MODEL, {}, threads=threads)
    ours.run(None, FEEDS)
    assert len(thread_ids() - before) == threads - 1


def test_it_exports_its_entry_points_and_cannot_start_a_thread():
    assert symbols("--defined-only") == {"CreateEpFactories", "ReleaseEpFactory"}
    needed = symbols("--undefined-only")
    assert "free" in needed
    starters = ("pthread_create", "thrd_create", "start_thread", "clone", "GOMP", "tbb")
    assert not [name for name in needed if any(part in name for part in starters)]
    assert not [name for name in needed if name.startswith("Ort")]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
@pytest.mark.parametrize(("provider", "shared"), [({}, True), ({"threads": "1"}, False)])
def test_the_runtimes_worker_shares_the_product(provider, shared):
    before = thread_ids()
    ours = session(MODEL, provider, threads=2)
    (worker,) = thread_ids() - before
    ours.run(None, FEEDS)
    start = np.array([cpu_seconds(worker), cpu_seconds(os.getpid())])
    for _ in range(50):
        ours.run(None, FEEDS)
    lent, own = np.array([cpu_seconds(worker), cpu_seconds(os.getpid())]) - start
    assert (lent > own / 20) == shared


@pytest.mark.parametrize("threads", [1, 2])
def test_it_counts_the_pool(threads, capfd):
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 1
    options.add_provider_for_devices(DEVICES, {})
    ort.InferenceSession(MODEL.SerializeToString(), options).run(None, FEEDS)
    assert f"lanewise: threads = {min(threads, os.cpu_count())}" in capfd.readouterr().err


def test_runs_may_overlap():
    ours = session(MODEL, {}, threads=2)
    feeds = [{"x": normal(rows, 512)} for rows in range(1, 200, 5)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda x: ours.run(None, x), feeds))
    for x, result in zip(feeds, results, strict=True):
        np.testing.assert_array_equal(result, ours.run(None, x))


@pytest.mark.parametrize(
    "provider", [{"threads": "0"}, {"threads": "2x"}, {"threads": "99999"}, {"isa": "mmx"}]
)
def test_a_bad_option_is_named(provider):
    (value,) = provider.values()
    with pytest.raises(Exception, match=f"lanewise: .*{value}"):
        session(MODEL, provider)
