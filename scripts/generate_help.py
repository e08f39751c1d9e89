#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Fill in a template from the program's own table of commands, so that neither can fall behind the other.

Usage: generate_help.py XCDCTL TEMPLATE

@COMMANDS@ becomes sections of a manual page. The others become the arms of a shell's `case`.
"""
import json
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

Entry = dict[str, Any]


def ask(program: str, *arguments: str) -> Entry:
    document: Entry = json.loads(subprocess.check_output([program, "--json", *arguments]))
    return document


def escaped(text: str) -> str:
    return re.sub(r"([\\*_])", r"\\\1", text)


def paragraph(text: str, indent: str = "") -> str:
    """One that scdoc cannot take for a list, a table or a comment."""
    lines = textwrap.wrap(escaped(text), 100, break_on_hyphens=False)
    return "\n".join(indent + re.sub(r"^([-.#;\[|\]:])", r"\\\1", line) for line in lines)


def option_entries(options: list[Entry]) -> list[str]:
    entries = []
    for option in options:
        letter = f"*-{option['letter']}*, " if option["letter"] else ""
        argument = f" _{escaped(option['argument'])}_" if option["argument"] else ""
        text = option["help"] + ("; may be repeated" if option["repeats"] else "")
        entries.append(f"{letter}*--{option['name']}*{argument}\n" + paragraph(text, "\t"))
    return entries


def manual_sections(interface: Entry) -> str:
    parts = ["# COMMON OPTIONS", *option_entries(interface["common_options"]), "# COMMANDS"]
    for command in interface["commands"]:
        parts.append(f"## {command['name']} {escaped(command['operands'] or '')}".rstrip())
        parts += [paragraph(text) for text in command["description"].split("\n") if text]
        parts += option_entries(command["options"])
        parts.append("```\n" + command["examples"].strip().replace("\\", "\\\\") + "\n```")
    return "\n\n".join(parts)


def case_arms(variable: str, words: dict[str, list[str]]) -> str:
    return "\n".join(f"\t{shlex.quote(name)}) {variable}={shlex.quote(' '.join(dict.fromkeys(choices)))} ;;"
                     for name, choices in words.items()).lstrip()


def spellings(options: list[Entry], with_argument: bool) -> list[str]:
    return [f"--{option['name']}" for option in options if option["argument"] or not with_argument]


def completion_tables(interface: Entry) -> dict[str, str]:
    verbs: dict[str, list[str]] = {"": []}
    options = {}
    valued = spellings(interface["common_options"], True)
    for command in interface["commands"]:
        group, _, verb = command["name"].partition(" ")
        verbs[""].append(group)
        if verb:
            verbs.setdefault(group, []).append(verb)
        options[command["name"]] = spellings(command["options"], False)
        valued += spellings(command["options"], True)
    return {
        "@VERBS@": case_arms("verbs", verbs),
        "@OPTIONS@": case_arms("own", options),
        "@COMMON_OPTIONS@": " ".join(spellings(interface["common_options"], False)),
        "@VALUED_OPTIONS@": " ".join(sorted(set(valued))),
    }


def main(program: str, template: str) -> None:
    interface = ask(program, "--help")
    models = [model["name"] for model in ask(program, "spec")["models"] if re.fullmatch(r"MI\w+", model["name"])]
    fields = {"@COMMANDS@": manual_sections(interface), "@MODELS@": " ".join(models), **completion_tables(interface)}
    text = Path(template).read_text(encoding="utf-8")
    for name, value in fields.items():
        text = text.replace(name, value)
    sys.stdout.write(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
