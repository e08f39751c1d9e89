"""Occupancy, against what LLVM reports for real kernels."""
import csv
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

OPTIONS = {"VGPR": "vgprs", "AGPR": "agprs", "SGPR": "sgprs", "LDS byte": "lds"}


def occupancy(xcdctl, target, **counts):
    options = [f"--{name}={value}" for name, value in counts.items()]
    return xcdctl.json("occupancy", "--target", target, *options)["kernels"][0]


@pytest.fixture(scope="module")
def rows(xcdctl, corpus):
    def run(row):
        counts = dict(wave=row["wave_size"], vgprs=int(row["vgprs"]), agprs=int(row["agprs"]), sgprs=int(row["sgprs"]),
                      lds=int(row["lds_bytes"]), workgroup=row["workgroup_size"])
        return row, counts, occupancy(xcdctl, row["target"], **counts)

    with open(corpus / "occupancy/expected.tsv") as file, ThreadPoolExecutor(2) as pool:
        return list(pool.map(run, csv.DictReader(file, delimiter="\t")))


def test_every_row_matches_llvm(rows):
    assert len(rows) == 709
    for row, _, found in rows:
        assert found["compiler_waves_per_simd"] == int(row["llvm22_waves_per_simd"]), row
    assert all(0 < found["resident_waves_per_simd"] <= found["compiler_waves_per_simd"] for _, _, found in rows)


def test_the_next_step_gives_what_it_says_and_no_less_would(xcdctl, rows):
    steps = [entry for entry in rows if "fewer" in (entry[2]["next_step"] or "")][::12]
    assert len(steps) > 20
    for row, counts, found in steps:
        cuts = {OPTIONS[name]: int(cut) for cut, name in re.findall(r"(\d+) fewer (.GPR|LDS byte)", found["next_step"])}
        lean = {**counts, **{name: counts[name] - cut for name, cut in cuts.items()}}
        promised = float(found["next_step"].split()[-2])
        assert occupancy(xcdctl, row["target"], **lean)["resident_waves_per_simd"] == promised
        lean[list(cuts)[-1]] += 1
        assert occupancy(xcdctl, row["target"], **lean)["resident_waves_per_simd"] < promised


@pytest.mark.parametrize("target, counts, compiler, resident, limit, step", [
    ("gfx942", dict(vgprs=136, workgroup=256), 3, 3, "vgprs", "8 fewer VGPRs gives 4 waves"),
    ("gfx906", dict(vgprs=8, lds=21800, workgroup=256), 3, 2, "lds", "296 fewer LDS bytes gives 3 waves"),
    ("MI300A", dict(vgprs=96, workgroup=1024), 5, 4, "vgprs", "32 fewer VGPRs gives 8 waves"),
    ("gfx90a", dict(vgprs=8, sgprs=102, workgroup=256), 7, 7, "sgprs", "2 fewer SGPRs gives 8 waves"),
    ("gfx942", dict(vgprs=8, workgroup=768), 6, 6, "workgroup_size", "a workgroup of 512 threads gives 8 waves"),
    ("gfx950", dict(vgprs=64, workgroup=256), 8, 8, "none", None),
])
def test_cases_worked_by_hand(xcdctl, target, counts, compiler, resident, limit, step):
    found = occupancy(xcdctl, target, **counts)
    assert (found["compiler_waves_per_simd"], found["resident_waves_per_simd"]) == (compiler, resident)
    assert (found["limited_by"], found["next_step"]) == (limit, step)


@pytest.mark.parametrize("arguments, cause", [
    ("gfx942 --vgprs 257 --workgroup 64", "0 to 256 VGPRs"),
    ("gfx906 --vgprs 8 --agprs 4 --workgroup 64", "no AGPRs"),
    ("gfx942 --vgprs 8 --sgprs 200 --workgroup 64", "SGPRs"),
    ("gfx942 --vgprs 8 --lds 65537 --workgroup 64", "65536 bytes of LDS"),
    ("gfx942 --vgprs 8 --workgroup 0", "1 to 1024 threads"),
    ("gfx942 --vgprs 8 --workgroup 1025", "1 to 1024 threads"),
    ("gfx942 --vgprs 256 --workgroup 1024", "no such kernel can start"),
    ("gfx942 --vgprs 8 --workgroup 64 --wave 32", "no waves of 32"),
    ("gfx803 --vgprs 8 --workgroup 64", "the targets are gfx906"),
    ("gfx942 --vgprs 8", "--workgroup"),
])
def test_impossible_counts(xcdctl, arguments, cause):
    assert cause in xcdctl("occupancy", "--target", *arguments.split(), status=2).stderr


def test_each_kernel_of_a_profile(xcdctl, corpus):
    document = xcdctl.json("occupancy", corpus / "profiles/MI325X/gemm_bf16_swizzle")
    gemm = next(kernel for kernel in document["kernels"] if kernel["name"].startswith("micro_tk"))
    assert (gemm["lds_bytes"], gemm["workgroup_size"]) == (65536, 512)
    assert gemm["resident_waves_per_simd"] == 2 and document["llvm_target"] == "gfx942"
    library = document["kernels"][0]
    assert (library["vgprs"] + library["agprs"], library["resident_waves_per_simd"]) == (128 + 352, 1)
    assert "micro_tk" in xcdctl("occupancy", corpus / "profiles/MI325X/gemm_bf16_swizzle").stdout
