"""Decides whether an error of braze's is the one that Bazel gave, though the two word them differently."""

import re

# A part of the API that braze lacks must not pass for the expected error.
LACKING = re.compile(r"is not defined|has no field or method|unexpected keyword|no such attribute|internal error")
PLACE = re.compile(r"([^\s:]+:\d+): ")
# What Bazel puts before the error itself. It is the same for very different errors.
PREAMBLE = re.compile(
    r"^(Skipping '\S+'|while parsing '\S+'|error loading package '\S*'|Analysis of target \S+ failed; build aborted"
    r"|in (\S+ attribute of )?\S+ rule \S+|[@/]\S*|WORKSPACE\S+|While resolving toolchains for target \S+ \S+"
    r"|On dependency edge .*?-> \S+|Executing genrule \S+ failed|Error evaluating '.*?'): +"
)
# From here on Bazel gives advice.
ADVICE = re.compile(r"[.?;] +[A-Za-z(]| \((did you|perhaps|the default|should be|note)")
QUOTED = re.compile(r"""(?<!\w)['"`]@*([\w/:.+*-]+)['"`](?!\w)""")
FILLER = set("a an and are as at be but by call for in is it of on or parameter that the this to type value was".split())


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower())) - FILLER


def gist(text: str) -> str:
    while preamble := PREAMBLE.match(text):
        text = text[preamble.end() :]
    return ADVICE.split(text)[0]


def is_same(recorded: str, own: str) -> bool:
    """They have the same place and names, and the same kind: braze uses two thirds of Bazel's words."""
    if place := PLACE.match(recorded):
        if f"/{place[1]}:" not in own:
            return False
        recorded = recorded[place.end() :]
    if any(phrase not in recorded for phrase in LACKING.findall(own)):
        return False
    names = set(QUOTED.findall(gist(recorded))) - {"NoneType"}
    wanted = words(gist(recorded))
    return all(name in own for name in names) and 3 * len(wanted & words(own)) >= 2 * len(wanted) > 0
