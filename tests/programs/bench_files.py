"""Made-up files in the format of `lanewise bench --json`."""

import json


def result(op="gemm", shape="64x64x64", **fields):
    return {
        "op": op,
        "shape": shape,
        "label": "",
        "isa": "avx2",
        "threads": 1,
        "headline": True,
        "flops": 5e6,
        "unit": "f32",
        "peak": 1,
        "bytes": 200_000,
        "outputs": 4096,
        "seconds": 1e-4,
        "spread": 0.02,
        "rounds": 9,
        "share_of_limit": 0.5,
        "scratch_bytes": 0,
        "digest": "00d1",
        "output_digest": "00a1",
        "ulp": {},
        "peers": {},
    } | fields


def point(size, seconds, unaligned=False, **fields):
    """Of a sweep whose work is its size."""
    shape = f"{size},unaligned" if unaligned else str(size)
    own = {"series": "exp/1..9", "size": size, "flops": 0, "outputs": size, "headline": False}
    return result("exp", shape, seconds=seconds, **(own | fields))


def peer(speed_up):
    return {"seconds": 1e-4 * speed_up, "spread": 0.02, "speed_up": speed_up}


def limits(isa="avx2", threads=1):
    return {
        "isa": isa,
        "threads": threads,
        "flops_per_second": {"f32": 1e11, "f64": 5e10, "bf16": 1e11, "int8": 2e11},
        "read_bytes_per_second": {"L1": 2e11, "L2": 1e11, "L3": 5e10, "memory": 2e10},
    }


def text(results, **fields):
    run = {
        "format": 1,
        "version": "0.1.0",
        "numerics": 1,
        "commit": "087a776",
        "compiler": "GCC 12.2.0",
        "cpu": "x86_64, Some CPU",
        "date": "2026-01-02T03:04:05Z",
        "cache_bytes": [32 << 10, 1 << 20, 0],
        "peers": {},
        "limits": [limits()],
        "results": results,
    }
    return json.dumps(run | fields, indent=2)
