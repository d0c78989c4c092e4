"""The tutorial's commands lead through a revision to a merge, and the manual quotes messages that ua has."""

import re

import pytest

from tests.box import by_item, says
from tests.manual import ROOT, blocks, shell, text_of

DONE = says(outcome="done")
ASKS = says(outcome="question", question="Which language should come first?")


def commands_and_output():
    for block in blocks("docs/tutorials/first-night.md", "console"):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, _, output = step.partition("\n")
            yield command, output


@pytest.mark.quick
def test_the_tutorial_ends_with_its_items_on_main(box):
    work = by_item(
        ordinals=f'grep -q French "$UA_PROMPT_FILE" && echo er >ordinals.txt || {ASKS}',
        shorten=f'echo "$UA_PURPOSE" >>shorten.txt; {DONE}',
    )
    answer = f'if [ "$UA_PURPOSE" = review ]; then {says(verdict="approve")}; else {work}; fi'
    box.program("aider", f"echo Aider v0; echo; {answer}; echo 'Tokens: 1 sent, 1 received.'")
    box.program("make", "test ! -s inflection/__init__.py")
    box.program("crontab", "true")
    box.commit({"Makefile": "check:\n\ttrue\n", "inflection/__init__.py": ""})
    box.add_remote()
    for command, shown in commands_and_output():
        printed = shell(box, f"{command} 2>&1")
        for line in re.findall(r"^(?:landed|waiting|added|created|merged|installed|Nothing) .*", shown, re.MULTILINE):
            assert line in printed
    assert {"cows.txt", "ordinals.txt"} <= set(box.git("ls-files").split())
    assert (box.root / "shorten.txt").read_text().split() == ["implement", "revise"]


@pytest.fixture(scope="module")
def source():
    return "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("runner/**/*.py")).lower()


def test_troubleshooting_quotes_words_that_ua_prints(source):
    symptoms = re.findall(r"^\| (.*?) \|", text_of("docs/how-to/troubleshooting.md"), re.MULTILINE)
    quoted = [words for symptom in symptoms for words in re.findall(r'"(.*?)"', symptom)]
    assert len(quoted) > 10
    assert [words for words in quoted if words.lower() not in source] == []
