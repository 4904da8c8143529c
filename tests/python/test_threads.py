import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lanewise as lw
from lanewise._cpus import usable_cpus


def python(script):
    result = subprocess.run(
        [sys.executable, "-W", "ignore::DeprecationWarning", "-c", script],
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    )
    assert result.stderr == ""
    return result.stdout


def test_children_that_are_forked_amid_threaded_calls_finish():
    script = """if True:
        import os, sys, threading, numpy as np, lanewise as lw
        x, device = np.ones((300, 300), np.float32), lw.Device(threads=2)
        def check():
            for d in (device, None, lw.Device(threads=3)):
                assert (lw.gemm(x, x, device=d) == 300).all()
        check()
        stop = threading.Event()
        def busy():
            while not stop.is_set():
                check()
        thread = threading.Thread(target=busy)
        thread.start()
        for _ in range(20):
            if os.fork() == 0:
                check()
                sys.exit(0)
            assert os.wait()[1] == 0
        stop.set()
        thread.join()
        print("done")
    """
    assert python(script) == "done\n"


def test_the_default_follows_the_affinity_mask():
    script = """if True:
        import os, lanewise as lw
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(lw.Device().threads)
    """
    assert python(script) == "1\n"


@pytest.mark.parametrize(
    ("groups", "files", "cpus"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000"}, 16),
        ("0::/a/b", {"a/b/cpu.max": "800000 100000", "a/cpu.max": "350000 100000"}, 3),
        ("0::/not/visible", {"cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "6400000 100000"}, 16),
        ("4:cpu:/a", {"cpu/a/cpu.cfs_quota_us": "-1", "cpu/a/cpu.cfs_period_us": "100000"}, 16),
        (
            "5:memory:/b\n4:cpu,cpuacct:/a",
            {"cpu,cpuacct/cpu.cfs_quota_us": "200000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            2,
        ),
    ],
)
def test_the_default_follows_the_cpu_quota(tmp_path, monkeypatch, groups, files, cpus):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)))
    named = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{k}": v for k, v in files.items()}
    for name, text in named.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert usable_cpus(tmp_path) == cpus


def test_calls_release_the_gil():
    x, device = np.ones((500, 500), np.float32), lw.Device(threads=1)
    out, go, ran = np.empty_like(x), threading.Event(), []
    thread = threading.Thread(target=lambda: ran.append(go.wait()))
    thread.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Now only a release lets the other thread in.
    try:
        go.set()
        for _ in range(1000):
            if not ran:
                lw.gemm(x, x, out=out, device=device)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_python_threads_share_a_device():
    x = np.random.default_rng(0).standard_normal((200, 200), np.float32)
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: lw.gemm(x, x.T).tobytes(), range(40)))) == 1


def test_a_device_can_be_sent_to_another_process():
    device = pickle.loads(pickle.dumps(lw.Device("cpu", "portable", 3)))
    assert repr(device) == "Device('cpu', isa='portable', threads=3)"
