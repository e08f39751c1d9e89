"""Installs AMD's rocm-smi, and shows it a simulated node in place of this machine. Tests use this too."""
import fcntl
import os
import shutil
import subprocess
from pathlib import Path

VERSION = "7.0.2"
PREFIX = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "xcdctl" / f"rocm-smi-{VERSION}"
PROGRAM = PREFIX / "bin" / "rocm-smi"

# rocm-smi opens render nodes and keeps state in /tmp and /dev/shm, so it gets none of the real ones.
# The working folder carries the installation across, in case that lies in /tmp.
ENTER = """
mount --bind "$1/sys" /sys
test -f /sys/kernel/xcdctl-sim/spec
if [ -e /dev/kfd ]; then mount --bind /dev/null /dev/kfd; fi
cd "$2"
for folder in /tmp /dev/shm /dev/dri; do
    if [ -d "$folder" ]; then mount -t tmpfs tmpfs "$folder"; fi
done
mkdir -p "$2"
mount --no-canonicalize --bind . "$2"
shift 2
exec "$@"
"""


class Unavailable(Exception):
    """This machine or user cannot run rocm-smi on a simulated node."""


def prepare() -> None:
    if os.geteuid() != 0 or subprocess.run(["unshare", "--mount", "true"], check=False).returncode != 0:
        raise Unavailable("rocm-smi needs root, for a private mount namespace")
    PREFIX.parent.mkdir(parents=True, exist_ok=True)
    with open(PREFIX.parent / "rocm-smi.lock", "w", encoding="utf-8") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if PROGRAM.exists():
            return
        if not shutil.which("micromamba"):
            raise Unavailable("micromamba is needed to install rocm-smi")
        subprocess.run(["micromamba", "create", "--yes", "--quiet", "--prefix", str(PREFIX), "--override-channels",
                        "--channel", "conda-forge", f"rocm-smi={VERSION}"], check=True)


def confined(node: Path, command: list[str]) -> list[str]:
    """A command line that runs `command` with the node's sys/ as /sys, or not at all."""
    return ["unshare", "--mount", "--propagation", "private", "sh", "-euc", ENTER, "sh", str(node), str(PREFIX),
            *command]
