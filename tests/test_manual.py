"""The manual's examples work, its links lead somewhere, and its reference is current."""

import re

import pytest
import yaml

from runner.core.formats import schemas
from scripts.commands_page import page
from tests.box import says
from tests.manual import ROOT, blocks, shell

PAGES = [path.relative_to(ROOT).as_posix() for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*/*.md")])]
TESTED_APART = (
    "docs/how-to/recipes.md",
    "docs/tutorials/release.md",
    "docs/tutorials/first-night.md",
    "docs/how-to/workflow-recipes.md",
)
WITH_EXAMPLES = [name for name in PAGES if name not in TESTED_APART and (blocks(name, "sh") or blocks(name, "yaml"))]


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_a_pages_examples_work(box, name):
    if name == "README.md":
        answer = f"echo Aider v0; echo; {says(verdict='approve')}; echo 'Tokens: 1 sent, 1 received.'"
        box.program("aider", f"echo dark >theme.txt; {answer}")
        box.program("make", "true")
        box.commit({"Makefile": "check:\n\ttrue\n"})
    else:
        box.configure(agent='echo "$UA_PURPOSE" >>"$UA_ITEM_ID.txt"')
    box.write({text.split()[1]: text for text in blocks(name, "yaml")})
    output = shell(box, "\n".join(blocks(name, "sh")))
    assert box.ua("validate").err == ""
    assert name != "README.md" or "1 landed" in output


def test_the_github_file_lints_a_clone_as_the_checkout_action_makes_it(box):
    step = yaml.safe_load(blocks("docs/reference/review.md", "yaml")[0])["jobs"]["lint"]["steps"][-1]["run"]
    box.add_remote()
    box.configure("a").ua("loop")
    box.take("squash")
    ci = box.clone("ci")
    ci.git("checkout", "-q", "--detach")
    assert shell(ci, step) == "1 line proved against git\n"


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", (ROOT / name).read_text(encoding="utf-8")):
        target = (ROOT / name).parent / path if path else ROOT / name
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", re.sub("[,']", "", target.read_text().lower()), re.MULTILINE)
            assert anchor.replace("-", " ") in headings


def test_the_reference_is_current():
    assert (ROOT / "docs/reference/commands.md").read_text(encoding="utf-8") == page(), "run scripts/reference"


def test_every_key_of_the_configuration_is_described():
    described = re.findall(r"^\| `(\w+)`", (ROOT / "docs/reference/configuration.md").read_text(), re.MULTILINE)
    assert sorted(described) == sorted(schemas.schema("config")["properties"])


def test_the_shell_completes_commands(box):
    completes = 'eval "$(ua completion bash)"; COMP_WORDS=(ua workflow re); COMP_CWORD=2; _ua_completion ua; echo "${COMPREPLY[@]}"'
    assert shell(box, f"set +eu; {completes}").split() == ["register", "resume", "retry"]
