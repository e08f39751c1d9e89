"""Layout files: partition apply, check and export."""
import pytest
import yaml

GOOD = "version: 1\nlayouts:\n  small:\n    - mode: cpx\n"


def modes(document):
    return [f"{gpu['compute_mode']}/{gpu['memory_mode']}" for gpu in document["gpus"]]


@pytest.mark.parametrize("spec, name, expected", [
    ("2xMI300A:cpx", [], ["SPX/NPS1"] * 2),
    ("2xMI300A", ["inference"], ["CPX/NPS1"] * 2),
    ("2xMI300X", ["inference"], ["CPX/NPS4"] * 2),
    ("2xMI300A:cpx", ["development"], ["SPX/NPS1", "TPX/NPS1"]),
    ("2xMI300X:dpx", ["development"], ["SPX/NPS1"] * 2),
])
def test_one_file_serves_a_fleet(xcdctl, root, spec, name, expected):
    file = root / "examples/layouts.yaml"
    xcdctl("partition", "check", file, *name, "--sim", spec, status=1)
    assert modes(xcdctl.json("partition", "apply", file, *name, "--reload", "--sim", spec)) == expected


def test_export_feeds_back_into_apply(xcdctl, mount_sim):
    source, copy = mount_sim("3xMI300A:cpx"), mount_sim("3xMI300A")
    xcdctl("partition", "set", "tpx", "--gpu", "0001:02:00.0", "--sysroot", source.path)
    text = xcdctl("partition", "export", "--sysroot", source.path).stdout
    assert yaml.safe_load(text)["layouts"]["current"][1] == {"gpus": ["0001:02:00.0"], "model": "MI300A",
                                                             "mode": "TPX/NPS1"}
    xcdctl("partition", "apply", "-", "--sysroot", copy.path, input=text)
    assert copy.modes() == source.modes()
    xcdctl("partition", "check", "-", "--sysroot", copy.path, input=text)


def test_check_needs_evidence_and_all_devices(xcdctl, corpus):
    capture = corpus / "nodes/mi308x-cpx-32.tar.gz"
    xcdctl("partition", "check", "-", "--sysroot", capture, input=GOOD)
    xcdctl("partition", "check", "-", "--sysroot", capture, input=GOOD.replace("cpx", "cpx/nps4"), status=3)
    xcdctl("partition", "check", "-", "--sysroot", corpus / "nodes/mi300x-cpx-63.tar.gz", input=GOOD, status=1)


@pytest.mark.parametrize("data", [
    GOOD.replace("\n", "\r\n").encode(), GOOD.encode("utf-8-sig"), GOOD.encode("utf-16"), GOOD.encode("utf-16-be"),
    GOOD.upper().encode(), GOOD.replace("\n", "  \n\n").encode(), f"---\n{GOOD}---\n".encode(),
])
def test_files_as_people_save_them(xcdctl, tmp_path, data):
    (tmp_path / "layouts.yaml").write_bytes(data)
    assert modes(xcdctl.json("partition", "apply", tmp_path / "layouts.yaml", "--sim", "MI300A")) == ["CPX/NPS1"]


@pytest.mark.parametrize("text, cause", [
    ("", "is empty"),
    ("layouts: [", "not valid YAML"),
    ("layouts:\n\tsmall: []\n", "not tabs"),
    (GOOD.replace("mode:", "mdoe:"), ":4: unknown key 'mdoe'; did you mean 'mode'?"),
    (GOOD.replace("cpx", "xpc"), ":4: 'xpc' is not a compute mode"),
    (GOOD.replace("version: 1", "version: 2"), "version '2'"),
    (GOOD + "      mode: spx\n", "already given on line 4"),
    (GOOD + "      gpus: [0]\n", "'0' is not a PCI address"),
    (GOOD + "      gpus: []\n", "'all' or a list"),
    (GOOD + "      gpus: ['0007:02:00.0']\n", "no GPU at 0007:02:00.0"),
    (GOOD + "      model: MI300Z\n", "MI300Z"),
    (GOOD + "  large:\n    - mode: spx\n", "name a layout: it has small and large"),
    (GOOD + "default: smal\n", "did you mean 'small'"),
    (GOOD + "---\n" + GOOD, "second document"),
    ("[" * 100, "nested"),
    ("a: &a [x]\nb: *a\n", "aliases"),
])
def test_a_bad_file_gets_its_cause(xcdctl, text, cause):
    document = xcdctl.json("partition", "apply", "-", "--sim", "2xMI300A", input=text, status=2)
    assert cause in document["error"]["message"]


def test_a_layout_without_a_rule_for_the_node_is_no_success(xcdctl, root):
    result = xcdctl("partition", "apply", root / "examples/layouts.yaml", "inference", "--sim", "MI325X", status=1)
    assert "no rule" in result.stderr
