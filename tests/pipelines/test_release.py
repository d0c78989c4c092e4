"""The walk-through in docs/tutorials/release.md, run as it is written there."""

import subprocess

import pytest

from tests.box import WRITES
from tests.manual import blocks, shell

AGENT = f'if [ "$UA_PURPOSE" != task ]; then {WRITES}; else echo "Draft $(wc -l <"$T/calls")"; fi'


def test_a_release_goes_through_features_and_content_and_closes_by_itself(box):
    box.configure(agent=AGENT)
    script = "\n".join(blocks("docs/tutorials/release.md", "sh"))
    done = subprocess.run(["bash", "-ec", script], cwd=box.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    errors = [line for line in done.stderr.splitlines() if line.startswith("error:")]
    assert [line.split(":")[1].strip() for line in errors] == ["suggestion_pending", "blocked", "version_conflict"]
    assert {case["case"]: case["stage"] for case in box.json("case", "list")} == {
        "release/2.0": "shipped",
        "feature/search": "finished",
        "feature/themes": "finished",
        "feature/chat": "dropped",
        "content/blog": "live",
        "content/tweet": "dropped",
    }
    assert box.git("ls-tree", "--name-only", "main", "build-search.txt", "build-themes.txt").count("build-") == 2
    assert box.files()[:3] == ["build-search.txt", "build-themes.txt", "readme.txt"]
    assert box.json("case", "log", "release/2.0")[-1]["actor"] == "ua"
    blog = box.json("case", "show", "content/blog")
    assert blog["documents"]["article"].startswith("Draft")
    assert blog["fields"]["version"] == "2.0"
    links = box.json("case", "show", "feature/search")["links"]
    assert [link["target"] for link in links if link["role"] == "work"] == ["build-search"]
    assert "Shorter, please" in box.git("grep", "-h", "feedback", "ua/state", "--", "runs")
    box.lint()


def stages(box):
    return {case["key"]: case["stage"] for case in box.json("case", "list")}


@pytest.mark.parametrize("options", [[], ["--close"]])
def test_nothing_ships_before_its_merge_or_after_a_rejection(box, options):
    box.configure(agent=AGENT)
    shell(box, "\n".join(blocks("docs/tutorials/release.md", "sh")[:3]))
    for feature in ("search", "themes"):
        box.ua("case", "split", f"feature/{feature}", f"on-{feature}", "--into", "content")
        box.ua("case", "move", f"content/on-{feature}", "dropped")
    shell(box, "ua loop; ua tick")
    assert stages(box).items() >= {"2.0": "building", "search": "coding", "themes": "coding"}.items()
    box.ua("reject", "build-themes", "--reason", "Too dark", *options)
    box.ua("tick", code=1 if options else 0)  # the run that waited for a closed item fails
    shell(box, "ua merge build-search; ua tick")
    assert stages(box).items() >= {"2.0": "building", "search": "finished", "themes": "coding"}.items()
