"""Comparisons across `lw.isas()` say little unless it has every ISA that the CPU has."""

import re
from pathlib import Path

import lanewise as lw

# Each ISA's features, by their names in /proc/cpuinfo. The others depend on more than those.
AVX2 = "avx2 fma f16c bmi1 bmi2"
AVX512 = f"{AVX2} avx512f avx512cd avx512vl avx512dq avx512bw"
VNNI = f"""{AVX512} avx512_vnni avx512vbmi avx512_vbmi2 avx512_bitalg avx512_vpopcntdq gfni vaes
    vpclmulqdq"""
FEATURES = {
    "portable": "",
    "avx2": AVX2,
    "avx2_vnni": f"{AVX2} avx_vnni",
    "avx512": AVX512,
    "avx512_dot": f"{AVX512} avx512_vnni",
    "avx512_vnni": VNNI,
    "avx512_bf16": f"{VNNI} avx512_bf16",
    "neon": "asimd",
    "neon_dot": "asimd asimddp",
    "neon_i8mm": "asimd asimddp i8mm bf16 asimdfhm",
}


def test_the_package_has_every_isa_of_this_cpu():
    present = set(re.findall(r"\w+", Path("/proc/cpuinfo").read_text()))
    expected = {isa for isa, features in FEATURES.items() if present >= set(features.split())}
    assert expected <= set(lw.isas())
