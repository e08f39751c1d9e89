#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Turn a file of data/ into C: `const char SYMBOL[]`, which ends in a NUL.

Usage: embed.py SYMBOL INPUT OUTPUT.c
"""
import sys
from pathlib import Path

BYTES_PER_LINE = 32


def main(symbol: str, source: str, target: str) -> None:
    data = Path(source).read_bytes()
    lines = [f"const char {symbol}[] = \"\""]
    for start in range(0, len(data), BYTES_PER_LINE):
        lines.append('\t"' + "".join(f"\\{byte:03o}" for byte in data[start:start + BYTES_PER_LINE]) + '"')
    Path(target).write_text("\n".join(lines) + ";\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
