"""Times two commands side by side. They take turns, so that a change in the machine's load reaches both."""
import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("XCDCTL_BUILD", ROOT / "build")).resolve()


@dataclass(frozen=True)
class Contender:
    name: str
    command: list[str]

    def output(self) -> str:
        """For checking that the command does the whole job. The run also warms the caches."""
        result = subprocess.run(self.command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise SystemExit(f"{self.name} failed with status {result.returncode}: {result.stderr}")
        return result.stdout

    def seconds(self) -> float:
        start = time.perf_counter()
        subprocess.run(self.command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start


def compare(ours: Contender, theirs: Contender, target: float, rounds: int = 7) -> bool:
    """Prints the medians and their ratio, and says whether `ours` is at least `target` times as fast."""
    times = [(ours.seconds(), theirs.seconds()) for _ in range(rounds)]
    medians = []
    for contender, samples in zip((ours, theirs), zip(*times)):
        medians.append(statistics.median(samples))
        print(f"{medians[-1] * 1000:10.1f} ms  {contender.name}  "
              f"(median of {rounds}; {min(samples) * 1000:.1f} to {max(samples) * 1000:.1f})")
    ratio: float = medians[1] / medians[0]
    print(f"{ratio:10.1f} times as fast; the target of {target:g} is {'met' if ratio >= target else 'MISSED'}")
    return ratio >= target
