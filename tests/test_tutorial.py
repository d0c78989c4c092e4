"""The tutorial's commands lead to a merged pull request, and the manual quotes messages that ua has."""

import re

import pytest

from tests.box import by_item, says
from tests.manual import ROOT, blocks, shell, text_of

ASKS = says(outcome="question", question="Which language should come first?")
GH = """case "$*" in *=GET*) echo [];; *) echo '{"html_url": "https://github.com/you/inflection/pull/1"}';; esac"""


def commands_and_output():
    for block in blocks("docs/tutorial.md", "console"):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, _, output = step.partition("\n")
            yield command, output


@pytest.mark.quick
def test_the_tutorial_ends_with_its_items_on_main(box):
    work = by_item(ordinals=f'grep -q French "$UA_PROMPT_FILE" && echo er >ordinals.txt || {ASKS}')
    answer = f'if [ "$UA_PURPOSE" = review ]; then {says(verdict="approve")}; else {work}; fi'
    box.program("aider", f"echo Aider v0; echo; {answer}; echo 'Tokens: 1 sent, 1 received.'")
    box.program("make", "test -s readme.txt")
    box.program("crontab", "true")
    box.program("gh", GH)
    box.program("ssh", 'for last; do :; done; cd "$T" && exec sh -c "$(echo "$last" | sed s,you/inflection,remote,)"')
    box.commit({"Makefile": "check:\n\ttrue\n"})
    box.add_remote()
    box.git("remote", "set-url", "origin", "git@github.com:you/inflection.git")
    for command, shown in commands_and_output():
        if command == "git pull":
            box.git("push", "-q", "origin", "origin/ua/review:main")
        printed = shell(box, f"{command} 2>&1")
        for line in re.findall(r"^(?:landed|waiting|added|created|opened|installed|Nothing) .*", shown, re.MULTILINE):
            assert line in printed
    assert {"constantize.txt", "cows.txt", "ordinals.txt"} <= set(box.git("ls-files").split())


@pytest.fixture(scope="module")
def source():
    return "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("runner/**/*.py")).lower()


def test_troubleshooting_quotes_words_that_ua_prints(source):
    symptoms = re.findall(r"^\| (.*?) \|", text_of("docs/troubleshooting.md"), re.MULTILINE)
    quoted = [words for symptom in symptoms for words in re.findall(r'"(.*?)"', symptom)]
    assert len(quoted) > 10
    assert [words for words in quoted if words.lower() not in source] == []


def test_the_merge_with_no_forge_works_night_after_night(box):
    (merge,) = blocks("docs/tutorial.md", "text", "6. Merge")
    box.add_remote()
    box.configure()
    for name in ("a", "b", "c"):
        box.ua("backlog", "add", f"Do {name}", "--id", name)
        box.ua("loop")
        box.commit({f"mine-{name}": "mine"})
        shell(box, merge)
        assert "Nothing to review" in box.ua("review")
        assert (box.root / f"{name}.txt").exists()
