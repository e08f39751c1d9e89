"""Pasted errors. The texts are synthetic, made around the codes and names that the tools print."""
import pytest

# The row of data/doctor/explanations.tsv, a text, and words that its fix must have.
CASES = [
    ("not-root", "Error code:\n    10 | AMDSMI_STATUS_NO_PERM - Permission Denied", "sudo"),
    ("not-root", "PermissionError: Command requires elevation", "sudo"),
    ("busy", "Error code:\n    30 | AMDSMI_STATUS_BUSY - Device busy", "names the processes"),
    ("mode-unavailable", "ValueError: [AMDSMI_STATUS_SETTING_UNAVAILABLE] SPX on GPU 0", "NPS1 first"),
    ("drm-minors", "after CPX, amd-smi lists only 63 GPUs", "ast or mgag200"),
    ("drm-minors", "amdgpu 0000:e5:00.0: amdgpu: Skip xcp node #7 when out of drm node resource.", "blacklist"),
    ("too-many-files", "OSError: [Errno 24] Too many open files", "read the modes back"),
    ("no-mode-shown", "GPU: 1\n    PARTITION:\n        ACCELERATOR_PARTITION: N/A", "render node"),
    ("restart-failed", "54 | AMDSMI_STATUS_AMDGPU_RESTART_ERR - AMDGPU restart failed", "--requirements"),
    ("not-supported", "2 | AMDSMI_STATUS_NOT_SUPPORTED - Feature not supported", "first partition"),
    ("reload-pending", "amdgpu: NPS mode change requested, please remove and reload the driver", "modprobe -r amdgpu"),
    ("memory-misreported", "the VRAM size is wrong for each CPX partition", "KFD"),
    ("kubernetes-count", "Allocatable:\n  amd.com/gpu:  8", "restart or update the plugin"),
    ("kubernetes-count", "0/1 nodes are available: 1 Insufficient amd.com/gpu.", "the node is right"),
    ("no-device", "RuntimeError: No HIP GPUs are available", "same shell"),
    ("ray-rocr", "RuntimeError: Please use HIP_VISIBLE_DEVICES instead of ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"),
    ("invalid-ordinal", "RuntimeError: HIP error: invalid device ordinal", "only one"),
    ("inactive-node", "amdgpu 0000:05:00.0: amdgpu: renderD129 partition 1 not valid!", "harmless"),
    ("no-access", "Unable to open /dev/kfd read-write: Permission denied", "group"),
    ("no-driver", "ROCk module is NOT loaded, possibly no GPU devices", "modprobe amdgpu"),
]


@pytest.mark.parametrize("row, text, fix", CASES, ids=[case[0] for case in CASES])
def test_known_errors(doctor, row, text, fix):
    [check] = doctor(None, "fail", "-", input=f"$ some command\n{text}\n")["checks"]
    assert check["id"] == f"error.{row}" and fix in check["fix"]
    assert check["evidence"][0]["line"] == 2 + text.count("\n")


def test_every_row_has_a_case(root):
    lines = (root / "data/doctor/explanations.tsv").read_text().splitlines()
    rows = [line.split("\t") for line in lines if not line.startswith("#")][1:]
    assert {row[0] for row in rows} == {case[0] for case in CASES}
    assert all(len(row) == 5 and all(row) for row in rows)


@pytest.mark.parametrize("log, rule, gpu", [
    ("mi300x_init_failure", "init-fatal", "0000:1b:00.0"),
    ("mi300x_uncorrectable_aca_reset", "ras-fatal", "0000:dd:00.0"),
    ("mi300x_page_fault", "page-fault", "0000:3d:00.0"),
])
def test_real_kernel_logs(doctor, corpus, log, rule, gpu):
    check = doctor(None, "fail", corpus / f"logs/dmesg/{log}.txt").checks[f"kernel.{rule}"]
    assert gpu in check["bdfs"] and check["fix"]


def test_real_output_of_amd_smi_in_cpx(doctor, corpus):
    report = doctor(None, "fail", corpus / "nodes/pasted/mi300x-cpx-amd-smi-list-monitor.txt")
    assert list(report.checks) == ["error.no-mode-shown"]


@pytest.mark.parametrize("log", ["dmesg/vm_full_boot_no_gpu", "amd-smi/static_partition_cpx", "rocminfo/mi210_8gpu"])
def test_nothing_is_read_into_sound_output(doctor, corpus, log):
    assert list(doctor(None, "unknown", corpus / f"logs/{log}.txt").checks) == ["error"]


def test_a_paste_from_windows(doctor, tmp_path):
    (tmp_path / "error.txt").write_text("one\r\ntwo\r\nAMDSMI_STATUS_BUSY\r\n", encoding="utf-16")
    assert doctor(None, "fail", tmp_path / "error.txt").checks["error.busy"]["evidence"][0]["line"] == 3


def test_a_paste_from_a_web_page(doctor):
    assert "error.no-device" in doctor(None, "fail", "-", input="No\xa0HIP GPUs are\xa0available").checks


def test_an_error_far_into_a_line(doctor):
    assert "error.busy" in doctor(None, "fail", "-", input="x " * 100_000 + "AMDSMI_STATUS_BUSY").checks


def test_bad_input(xcdctl, tmp_path):
    assert "missing.txt" in xcdctl("doctor", tmp_path / "missing.txt", status=2).stderr
    assert "--requirements is about a node" in xcdctl("doctor", "--requirements", "-", status=2).stderr
