"""The plug-in as a guest: its threads, its options and its symbols."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime as ort
import pytest
from plugin import DEVICES, LIBRARY, build, in_new_process, normal, session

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


def logging_session(model, threads):
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 1
    options.add_provider_for_devices(DEVICES, {})
    return ort.InferenceSession(model.SerializeToString(), options)


@pytest.mark.parametrize("threads", [0, 1, 2, 3])
def test_it_knows_the_pools_size_before_any_run(threads, capfd):
    session(MODEL)  # The runtime's first session may start threads that are no pool's.
    before = thread_ids()
    ours = logging_session(MODEL, threads)
    assert f"lanewise: threads = {len(thread_ids() - before) + 1}\n" in capfd.readouterr().err
    assert ours.get_providers()[0] == "lanewise"


def test_it_takes_a_global_pool_to_have_the_default_size():
    code = """
import onnxruntime as ort
ort.capi._pybind_state.set_global_thread_pool_sizes(0, 1)
from test_provider import DEVICES, FEEDS, MODEL
options = ort.SessionOptions()
options.use_per_session_threads, options.log_severity_level = False, 1
options.intra_op_num_threads = 999  # The runtime ignores it.
options.add_provider_for_devices(DEVICES, {})
ort.InferenceSession(MODEL.SerializeToString(), options).run(None, FEEDS)
"""
    _, log = in_new_process(code)
    before = thread_ids()
    stock = session(MODEL, threads=0)
    assert f"lanewise: threads = {len(thread_ids() - before) + 1}\n" in log
    del stock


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
