"""Writes infer/data/debian.txt.xz, the names that `init` may put in a recipe's `apt`.

Run it on Debian 12 for x86-64, after `apt-get update`. A line is a package of the main component,
or a virtual package and the only one that provides it.
"""

import lzma
import re
import subprocess
from collections import defaultdict
from pathlib import Path

TABLE = Path(__file__).parents[1] / "builder/cudakiln/infer/data/debian.txt.xz"
INDEX = ("Created-By: Packages", "Codename: bookworm", "Component: main", "Architecture: amd64")


def output(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def main() -> None:
    (file,) = output("apt-get", "indextargets", "--format", "$(FILENAME)", *INDEX).split()
    real, providers = set(), defaultdict(set)
    for stanza in output("/usr/lib/apt/apt-helper", "cat-file", file).strip().split("\n\n"):
        fields = dict(re.findall(r"^(Package|Provides): (.*)", stanza, re.MULTILINE))
        real.add(fields["Package"])
        for virtual in re.findall(r"(?:^|, )([^\s,]+)", fields.get("Provides", "")):
            providers[virtual].add(fields["Package"])
    virtuals = [
        f"{name} {min(by)}"
        for name, by in providers.items()
        # Rust's and Haskell's libraries provide a name for each version.
        if name not in real and len(by) == 1 and not name.startswith(("librust-", "libghc-"))
    ]
    TABLE.write_bytes(lzma.compress("\n".join(sorted([*real, *virtuals])).encode()))


if __name__ == "__main__":
    main()
