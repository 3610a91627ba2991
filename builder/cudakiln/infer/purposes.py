"""What the name of a dependency file or a Dockerfile, in lower case, says that it is for."""

import re

FOR_UPKEEP = re.compile(
    r"(?<![a-z])(?:dev|devel|develop|development|docs?|rtd|readthedocs|tests?|testing|lint|ci"
    r"|optional|extras?|constraints|examples?|demos?)(?![a-z])"
)
FOR_ANOTHER_MACHINE = re.compile(
    r"cpu|no-?gpu|osx|jetson|l4t|rocm|aarch64|arm64|ppc64"
    r"|(?<![a-z])(?:mac(?:os|book)?|win(?:dows)?|m1|tpus?|arm)(?![a-z])"
)
FOR_THE_GPU = re.compile(r"gpu|cuda|cu\d")
