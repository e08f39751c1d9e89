"""What is installed beside the program: completion, the manual page and the systemd unit."""
import re
import shlex
import shutil
import subprocess

import pytest

CASES = [
    ("par", {"partition"}),
    ("partition re", {"recover"}),
    ("--json partition set c", {"cpx", "cpx/nps2", "cpx/nps4"}),
    ("partition set cpx --re", {"--reload", "--reload-with"}),
    ("show --re", set()),
    ("show --sim MI35", {"MI350X", "MI350P", "MI355X"}),
]


def need(program):
    return shutil.which(program) or pytest.skip(f"needs {program}")


@pytest.mark.parametrize("line, expected", CASES)
def test_bash_completion(build, line, expected):
    words = ["xcdctl", *line.split()]
    script = (f". {build}/packaging/xcdctl; COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}; _xcdctl; "
              'echo "${COMPREPLY[@]}"')
    assert set(subprocess.check_output(["bash", "-c", script], text=True).split()) == expected


@pytest.mark.parametrize("line, expected", CASES)
def test_zsh_completion(build, line, expected):
    words = ["xcdctl", *line.split()]
    script = (f"fpath=({build}/packaging); autoload _xcdctl; compadd() {{ shift 3; print -l -- ${{(M)@:#$PREFIX*}} }}; "
              f"words=({shlex.join(words)}); CURRENT={len(words)}; PREFIX={words[-1]}; _xcdctl")
    assert set(subprocess.check_output([need("zsh"), "-fc", script], text=True).split()) == expected


def test_the_manual_page_has_every_command_and_option(build, xcdctl):
    need("scdoc")
    page = (build / "man/xcdctl.1").read_text().replace("\\-", "-")
    for command in xcdctl.json("--help")["commands"]:
        section = page.split(f".SS {command['name']}")[1].split(".SS ")[0]
        assert all(f"--{option['name']}" in section for option in command["options"])


def test_the_unit_runs_a_command_that_works(build, root, xcdctl):
    unit = (build / "packaging/xcdctl-partition.service").read_text()
    assert re.search(r"^Before=.*\bslurmd.service", unit, re.M) and "modprobe amdgpu" in unit
    command = re.search(r"^ExecStart=\S+ (.*)", unit, re.M)[1]
    command = command.replace("/etc/xcdctl", str(root / "examples")).replace("$LAYOUT $OPTIONS", "inference --reload")
    assert xcdctl.json(*command.split(), "--sim", "MI300X")["gpus"][0]["memory_mode"] == "NPS4"


def test_all_versions_agree(root, xcdctl):
    version = xcdctl.json("--version")["version"]
    assert (root / "packaging/debian/changelog").read_text().startswith(f"xcdctl ({version})")
    assert re.search(r"^Version: +(\S+)", (root / "packaging/xcdctl.spec").read_text(), re.M)[1] == version
