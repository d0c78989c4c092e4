"""Scripts under the real PowerShell. Each takes seconds to start, so there are few."""

import json
import os
import shutil

import pytest

from tests.agents.programs import TOOLS
from tests.box import PATH, missing

HEARTBEAT = """
workflow:
  name: 心跳
  description: See each hour that the notes and the archive are there
  triggers:
    - {type: schedule, cron: "0 * * * *"}
  tasks:
    - id: notes
      type: local
      command: |
        if (Test-Path "{{env.NOTES}}/.index") {
          Write-Output "present"
        } else {
          Write-Output "absent"
        }
    - id: archive
      type: local
      command: |
        $folder = "{{env.ARCHIVE}}"
        $total = (Get-ChildItem $folder -File -Recurse | Measure-Object).Count
        Write-Output "文件: $total"
    - id: memory
      type: subagent
      agent: 检查员
      input: {look_at: [journal, snapshots]}
    - id: report
      type: subagent
      agent: 记录员
      input:
        findings: ["{{tasks.notes.output}}", "{{tasks.archive.output}}", "{{tasks.memory.output}}"]
      depends_on: [notes, archive, memory]
    - id: alarm
      type: condition
      condition: "{{tasks.notes.output}} == 'absent'"
      true_task: {type: notification, channel: system, message: The notes are gone}
"""


@pytest.fixture
def pwsh(box):
    program = shutil.which("pwsh", path=os.pathsep.join([str(TOOLS / "bin"), PATH]))
    if not program:
        missing("pwsh is not installed; scripts/programs installs it")
    (box.tmp / "bin/pwsh").symlink_to(program)


def task(name, script):
    return {"id": name, "shell": "pwsh", "command": script}


def test_values_stay_text(box, pwsh):
    value = """a'b"; New-Item made; "$(New-Item made) $HOME `n “é” 中文 *\n@(1) # \\"""
    script = """
$bare = {{value}}
$here = @"
[{{value}}]
"@
$bare, "<{{value}}>", '$x {{value}}', $here, ((printf '%s' "={{value}}") -join "`n") | ConvertTo-Json -Compress
"""
    box.define("w", task("echo", script), inputs={"value": {}})
    output = box.run("w", "--vars", f"value={value}")["tasks"]["echo"]["output"]
    assert json.loads(output) == [value, f"<{value}>", f"$x {value}", f"[{value}]", f"={value}"]
    assert not (box.root / "made").exists()


@pytest.mark.parametrize("line", ["Get-Item no-such-file", "sh -c 'exit 3'"])
def test_a_script_stops_at_a_failure(box, pwsh, line):
    box.define("w", task("fails", f"New-Item before\n{line}\nNew-Item after"))
    assert box.run("w", code=1)["tasks"]["fails"]["status"] == "failed"
    assert (box.root / "before").exists()
    assert not (box.root / "after").exists()


def test_a_heartbeat_workflow_runs_under_the_configured_shell(box, pwsh, server):
    archive = box.tmp / "my 档案"
    box.write({"workflows/heartbeat.yaml": HEARTBEAT, archive / "a.md": "a", archive / "old/b.md": "b"})
    box.configure(agent="echo Fine", shell="pwsh", notify=[f"json://{server.host}"]).publish()
    assert "PowerShell" not in box.ua("validate").err
    tasks = box.run("心跳", NOTES=str(box.tmp / "no notes"), ARCHIVE=str(archive))["tasks"]
    assert tasks["notes"]["output"] == "absent"
    assert tasks["archive"]["output"] == "文件: 2"
    assert tasks["report"]["status"] == "success"
    assert "文件: 2" in (box.tmp / "prompt").read_text()
    assert [heard.json["message"] for heard in server.heard] == ["The notes are gone"]


def test_validate_warns_of_each_script_that_would_go_to_bash(box):
    others = ["Get-Date", "$count = 1", 'Write-Host "a`n{{env.A}}`n"', "ls | ForEach-Object { $_.Name }"]
    box.define("others", *others).write({"workflows/heartbeat.yaml": HEARTBEAT})
    warnings = [line for line in box.ua("validate").err.splitlines() if "looks like PowerShell" in line]
    assert sum("heartbeat.yaml" in line for line in warnings) == 2
    assert sum("others.yaml" in line for line in warnings) == len(others)
    assert all("would go to bash; set `shell: pwsh`" in line for line in warnings)


def test_validate_takes_no_script_for_powershell_that_only_mentions_it(box):
    scripts = [
        "pwsh -Command 'Get-Date; Write-Host done'",
        "cat <<EOF\nContent-Type: text/plain\nGet-Date\nEOF",
        'case $1 in Content-Type) [ "$1" = x ];; esac',
        "# Not Get-Date\ndate",
    ]
    box.define("w", *scripts, task("own", "Get-Date"))
    assert "PowerShell" not in box.ua("validate").err
