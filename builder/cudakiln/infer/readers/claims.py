"""Tells a version that the authors require or used from one that a sentence only talks about."""

import re
from dataclasses import dataclass

_SENTENCE_END = re.compile(r"(?<!\bver)(?<!e\.g)(?<!i\.e)[.!?](?: |$)")
_CUE = re.compile(
    r"\b(?:requir|depend|prerequisit|need|test|verif|us(?:e[ds]?|ing)\b|r[au]n(?:s|ning)?\b|work"
    r"|implement|re-?implement|buil[dt]|develop|writ|based|install|support|compatib|recommend"
    r"|assum|environment|set-?up|set up|train|experiment|conduct|version|code|ensure|sure|must"
    r"|should|reproduc|configur|evaluat|software|getting started)"
)
# Said straight before the name: "came with PyTorch 2.0", "the compiler of PyTorch 2.0".
_HISTORY_BEFORE = re.compile(
    r"\b(?:(?:c[ao]mes?|ship(?:s|ped)|introduced|added|released|new|available|removed|deprecated"
    r"|changed|fixed|appeared|arrived|included|bundled|provided|broken?|bugs?|features?|default"
    r"|inspired|as) (?:with|in|by)|since|until|before|after|than|(?:un)?like|vs\.?|versus|from"
    r"|(?<!version )(?<!versions )(?<!top )(?<!use )(?<!installation )(?<!environment )of"
    r"|(?:similar|compared|prior|thanks) to) (?:the )?$"
)
_HISTORY_AFTER = re.compile(
    r"(?:'s|\)? (?:introduc|add(?:s|ed)\b|br(?:ings|ought)|chang|remov|deprecat|renam|dropp"
    r"|ha[sd] a|made|makes|compiler|feature|style|users|branch|is out|came"
    r"|(?:was|is|has been) released))"
)
# A word straight after it, unless one of these, is a thing that it only describes: "2.0 compile".
_NAMES_A_PART = re.compile(
    r" (?!(?:an?d?|or|but|with|without|on|in|for|to|as|at|by|from|under|via|using|which|that|the"
    r"|is|was|are|were|has|have|will|should|must|can|only|first|before|plus|along|\w+(?:ed|ly)|works?"
    r"|(?:re-?)?implementation|code\w*|port|env\w*|version|release|backend|framework|library"
    r"|package|gpu|cpu|cuda|cudnn|python|nightly|stable|conda|virtual\w*)\b)[a-z]+\b(?! ?v?\d)"
)
# The sentence is about another case than the project's own: a condition, a plan, news, elsewhere.
_ASIDE_BEFORE = re.compile(
    r"\b(?:if|when|unless|in case)\b[^,;]*$|\b(?:todo|plan(?:s|ning)? to|will (?:add|support))\b"
    r"|\[ \]|\badd(?:s|ed)? support"
    r"|\bfor example\b|\b(?:original|official) (?:\w+ )?(?:code|impl|repo)\w* (?:was|used)"
)
_ELSEWHERE = re.compile(r"\b(?:see|check ?out|refer to|switch to)\b|\bbranch\b")
_DENIAL = re.compile(
    r"\b(?:not|no longer|never|incompatible|unsupported|\w+n't|port(?:ed)?)\b[^.,;]*$"
)
_DENIED = re.compile(
    r"\)? (?:is|are|does|do|will|may|might)(?: not|n't) (?:\w+ )?(?:supp|work|compat)"
)
_VERSIONED = re.compile(r"[a-z][\w-]*\W*v?\d[\w.+]*")
_TITLE = re.compile(r"# .* (?:in|with|on) ")  # "Mask R-CNN in PyTorch 1.0"
_TERSE = 4  # other words, in a line that is a list of versions and no sentence


@dataclass(frozen=True)
class Passage:
    """A line of a README, in plain words, with what leads up to it."""

    heading: str
    lead: str  # the line before, in the same paragraph
    words: str

    def claims(self, version: re.Match[str]) -> bool:
        """Whether a name and version in `words` is what the project needs, or was run with."""
        own_before = self.words[: version.start()]
        before = _SENTENCE_END.split(f"{self.lead} {own_before}")[-1]
        after = _SENTENCE_END.split(self.words[version.end() :])[0]
        if _DENIAL.search(own_before) or _DENIED.match(after):
            return False
        if version["later"] or version["operator"]:
            return not _ASIDE_BEFORE.search(before)
        if (
            _HISTORY_BEFORE.search(before)
            or _HISTORY_AFTER.match(after)
            or _ASIDE_BEFORE.search(before)
            or (re.search(r"\bfor (?:the )?$", before) and _ELSEWHERE.search(after))
        ):
            return False
        others = re.findall(r"[a-z]{2,}", _VERSIONED.sub("", self.words))
        return (
            len(others) <= _TERSE
            or bool(_TITLE.fullmatch(own_before))
            or (
                not _NAMES_A_PART.match(after)
                and bool(_CUE.search(f"{self.heading} {before} {after}"))
            )
        )
