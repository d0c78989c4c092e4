"""Git's format for a folder."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass

FOLDER = "40000"
PLAIN = "100644"
EXECUTABLE = "100755"
LINK = "120000"
SUBMODULE = "160000"


@dataclass(frozen=True)
class Entry:
    mode: str
    oid: str

    @property
    def is_file(self) -> bool:
        """As apart from a folder, a link or a submodule."""
        return self.mode.startswith("100")


def parse(data: bytes, hash_size: int) -> dict[str, Entry]:
    found = re.findall(rb"0?(\d+) ([^\0]+)\0(.{%d})" % hash_size, data, re.DOTALL)
    return {os.fsdecode(name): Entry(mode.decode(), oid.hex()) for mode, name, oid in found}


def render(entries: Mapping[str, Entry]) -> bytes:
    rows = {}
    for name, entry in entries.items():
        order = f"{name}/" if entry.mode == FOLDER else name
        rows[os.fsencode(order)] = os.fsencode(f"{entry.mode} {name}\0") + bytes.fromhex(entry.oid)
    return b"".join(rows[order] for order in sorted(rows))
