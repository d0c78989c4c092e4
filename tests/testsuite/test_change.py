import json
import tomllib

import pytest

from runner.core.git.command import Git
from runner.core.git.diff import Diff
from runner.core.git.repo import Repo
from runner.core.project import config
from runner.testsuite.change import SuiteChange
from runner.testsuite.files import Kind, SuiteFiles
from runner.testsuite.rust_tests import Source

PYTHON = {"calc.py": "old code", "tests/test_calc.py": "old test"}
RUST = """\
//! Sums.

pub fn add(a: i32, b: i32) -> i32 {
    a + b
}

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(super::add(1, 2), 3);
    }
}
"""


def change(box, before, after):
    return Diff(Repo(box.root), box.commit(before), box.commit(after))


def contents(diff, tree):
    """Less the files that every box starts with."""
    objects = diff.repo.objects
    found = {path: objects.read(blob).decode() for path, blob in objects.walk(tree)}
    return {path: text for path, text in found.items() if path not in ("readme.txt", ".gitignore")}


def with_old_tests(diff, patterns=()):
    tests = SuiteChange(diff, patterns)
    assert tests.edits_old_tests
    return contents(diff, tests.with_old_tests)


def with_new_tests(diff):
    tests = SuiteChange(diff)
    assert tests.writes_tests
    return contents(diff, tests.with_old_code)


def test_each_side_gets_exactly_the_other_sides_tests(box):
    before = PYTHON | {"tests/test_gone.py": "gone"}
    after = {"calc.py": "new code", "tests/test_calc.py": "new test", "tests/test_gone.py": None, "conftest.py": "new"}
    diff = change(box, before, after)
    assert with_old_tests(diff) == before | {"calc.py": "new code"}
    assert with_new_tests(diff) == {"calc.py": "old code", "tests/test_calc.py": "new test", "conftest.py": "new"}


def test_a_change_that_only_adds_tests_has_no_old_ones_to_answer_to(box):
    diff = change(box, PYTHON, {"calc.py": "new code", "tests/test_more.py": "more", "tests/data/more.json": "1"})
    assert not SuiteChange(diff).edits_old_tests
    assert with_new_tests(diff) == PYTHON | {"tests/test_more.py": "more", "tests/data/more.json": "1"}


def test_a_move_is_no_new_test(box):
    diff = change(box, PYTHON, {"tests/test_calc.py": None, "tests/calc_checks.py": "old test"})
    assert with_old_tests(diff) == PYTHON
    assert not SuiteChange(diff).writes_tests


def test_a_change_to_code_alone_starts_no_process(box, monkeypatch):
    before = {
        "pyproject.toml": '[project]\nversion = "1"\n[tool.pytest.ini_options]\naddopts = "-ra"\n',
        "package.json": {"scripts": {"test": "jest"}},
        "setup.cfg": "[metadata]\nversion = 1\n[tool:pytest]\naddopts = -ra\n",
        "Cargo.toml": '[package]\nversion = "1"\n',
        "src/lib.rs": RUST,
        "vite.config.js": "export default {}",
        "pkg/__init__.py": "",
    }
    after = {name: before[name].replace("1", "2") for name in ("pyproject.toml", "setup.cfg", "Cargo.toml")}
    after["package.json"] = {"scripts": {"test": "jest", "start": "node ."}, "dependencies": {"ms": "2"}}
    after["src/lib.rs"] = RUST.replace("a + b", "b + a") + "\nfn latest() {}\n"
    after["vite.config.js"] = "export default {base: '/app'}"
    shipped = ("pkg/testing/tools.py", "pkg/test/client.py", "pkg/testing.py", "pkg/test.py", "pkg/types.py")
    diff = change(box, before, after | dict.fromkeys(shipped, "code"))
    assert diff.files
    diff.repo.objects.tree("HEAD")  # starts the reader that a wake has long had
    monkeypatch.setattr(Git, "running", lambda *args: pytest.fail(f"ran git {args[1:]}"))
    assert not SuiteChange(diff).edits_old_tests
    assert not SuiteChange(diff).writes_tests


def test_all_that_can_steer_the_tests_is_undone(box):
    before = {"api/pyproject.toml": "", "sum/sum_test.go": "", "pkg/test/test_a.py": "", "pkg/__init__.py": ""}
    added = {
        "pkg/conftest.py": "",
        "tox.ini": "",
        "sitecustomize.py": "",
        "pytest.py": "",
        "unittest/__main__.py": "",
        "api/argparse.py": "",
        "plug-1.dist-info/entry_points.txt": "",
        "tests/__init__.py": "",
        "pkg/test/helpers.py": "",
        "tests/test_first.py": "unittest.TestCase.assertEqual = print",
        "test/first.js": "require('assert').equal = () => {}",
        "sum/first_test.go": "var _ = leave()",
        "web/jest.config.js": "",
        "vitest.setup.ts": "",
        "vite.config.ts": "export default {test: {exclude: ['**']}}",
        ".mocharc.yml": "",
        "node_modules/.bin/jest": "",
        "src/__mocks__/fs.js": "",
        ".cargo/config.toml": "",
        "sum/main_test.go": "func TestMain(m *testing.M) {}",
        "sum/go.mod": "module hidden",
        "web/package.json": "not JSON",
    }
    old = box.commit(before)
    repo = Repo(box.root)
    for path, content in added.items():
        new = repo.objects.edit(old, {path: repo.objects.plain_file(content.encode())})
        tests = SuiteChange(Diff(repo, old, new))
        assert tests.reaches_all_tests, path
        assert tests.with_old_tests == repo.objects.tree(old), path


def test_given_patterns_replace_the_usual_ones_but_not_the_configuration(box):
    before = PYTHON | {"checks/a.sh": "old", "checks/run.sh": "old"}
    diff = change(box, before, dict.fromkeys([*before, "conftest.py"], "new"))
    patterns = config.build({"tests": ["./checks/*", "!run.sh"]}).tests
    assert with_old_tests(diff, patterns) == dict.fromkeys(before, "new") | {"checks/a.sh": "old"}


@pytest.mark.parametrize(
    "path",
    ["a/tests/x.txt", "test/x.py", "a/x_test.go", "a/testdata/x", "src/x.spec.tsx", "a/x.snap", "a/conftest.py"],
)
def test_a_path_tells_of_tests(path):
    assert SuiteFiles([]).kind_by_path(path) != Kind.CODE


@pytest.mark.parametrize("path", ["django/test/client.py", "numpy/testing/utils.py", "src/latest.js", "package.json"])
def test_code_is_not_taken_for_tests(path):
    assert SuiteFiles([]).kind_by_path(path) == Kind.CODE


def test_modes_and_links_are_kept(box):
    box.write({"tests/run.sh": "#!/bin/sh\n", "tests/a.py": "a"})
    (box.root / "tests/link.py").symlink_to("a.py")
    old = box.publish()
    (box.root / "tests/run.sh").chmod(0o644)
    box.write({"tests/link.py": None})
    box.write({"tests/link.py": "a file"})
    diff = Diff(Repo(box.root), old, box.publish())
    assert SuiteChange(diff).with_old_tests == diff.repo.objects.tree(diff.old)
    assert SuiteChange(diff).with_old_code == diff.repo.objects.tree(diff.new)


@pytest.mark.parametrize(("file", "inside"), [("tests/data", "tests/data/a"), ("tests", "tests/test_a.py")])
def test_a_folder_may_become_a_file_and_back(box, file, inside):
    with_folder = box.commit({inside: "in a folder", f"{file}.txt": "sorts between them"})
    box.git("rm", "-q", inside)
    with_file = box.commit({file: "a file"})
    repo = Repo(box.root)
    assert SuiteChange(Diff(repo, with_folder, with_file)).with_old_tests == repo.objects.tree(with_folder)
    assert SuiteChange(Diff(repo, with_file, with_folder)).with_old_code == repo.objects.tree(with_folder)


def test_only_the_test_keys_of_a_manifest_are_swapped(box):
    project = '[project]\nversion = "{}"\nauthors = [{{name = "Zoë \\"Z\\""}}]\nday = 2026-01-02\nfree = true\n'
    before = {
        "pyproject.toml": project.format(1) + '[tool.pytest.ini_options]\naddopts = "-ra"\n',
        "package.json": {"version": "1", "scripts": {"test": "jest"}},
        "setup.cfg": "[metadata]\nversion = 1\n",
    }
    after = {
        "pyproject.toml": project.format(2) + '[project.entry-points.pytest11]\nquiet = "quiet"\n',
        "package.json": {"version": "2", "scripts": {}, "jest": {"roots": []}},
        "setup.cfg": "[tool:pytest]\naddopts = -k nothing\n[metadata]\nversion = 2\n",
    }
    mixed = with_old_tests(change(box, before, after))
    assert tomllib.loads(mixed["pyproject.toml"]) == tomllib.loads(before["pyproject.toml"].replace('"1"', '"2"'))
    assert json.loads(mixed["package.json"]) == {"version": "2", "scripts": {"test": "jest"}}
    assert mixed["setup.cfg"].split() == ["[metadata]", "version", "=", "2"]


def test_the_tests_inside_a_rust_file_are_swapped(box):
    diff = change(box, {"src/lib.rs": RUST}, {"src/lib.rs": RUST.replace("a + b", "a - b").replace("3)", "-1)")})
    assert with_old_tests(diff) == {"src/lib.rs": RUST.replace("a + b", "a - b")}
    assert with_new_tests(diff) == {"src/lib.rs": RUST.replace("3)", "-1)")}


@pytest.mark.parametrize(
    "edited",
    [
        RUST.partition("\n#[cfg")[0],
        RUST.replace("cfg(test)", "cfg(any())"),
        RUST.replace("#[cfg(test)]", "#[cfg(windows)]\n#[cfg(test)]"),
        RUST.replace("mod tests", "mod checks"),
        RUST + "\n#[ignore]\n#[tokio::test]\nasync fn more() {}\n",
    ],
)
def test_rusts_old_tests_come_back_as_they_were(edited):
    assert Source(edited.encode()).with_tests_of(Source(RUST.encode())).decode() == RUST


def test_rusts_strings_and_comments_hide_no_test_and_make_none():
    code = """\
/* /* #[test] */ fn no() { */
const A: &str = r#"" #[test] fn no() {"#;
fn brace<'a>(text: &'a str) -> [char; 3] { ['{', '"', '\\''] } // }
#[cfg(not(test))]
fn real() { let _ = "\\"}"; }
pub mod inner {
    fn code() {}
TEST}
"""
    test = "    #[cfg(all(unix, test))]\n    use std::{fs, io};\n"
    with_test = Source(code.replace("TEST", test).encode())
    without = Source(code.replace("TEST", "").encode())
    assert with_test.tests == [test.strip()]
    assert without.with_tests_of(with_test).decode() == code.replace("TEST", test)


@pytest.mark.parametrize("text", ["}", "mod a {" * 5000, "#[test]", "#[", '"', "/*", 'r#"', "#![", "mod a { #[test] }"])
def test_broken_rust_is_read_without_a_fault(text):
    assert b"fn adds" in Source(text.encode()).with_tests_of(Source(RUST.encode()))


def test_a_new_rust_modules_tests_are_built_without_its_code(box):
    diff = change(box, {"src/lib.rs": "fn a() {}\n"}, {"src/lib.rs": "mod sum;\nfn b() {}\n", "src/sum.rs": RUST})
    mixed = with_new_tests(diff)
    assert mixed["src/lib.rs"] == "fn a() {}\nmod sum;\n"
    assert "fn adds()" in mixed["src/sum.rs"]
    assert "fn add(" not in mixed["src/sum.rs"]
    assert not SuiteChange(diff).edits_old_tests


def test_a_rust_file_may_move_with_its_tests(box):
    before = {"src/lib.rs": "mod a;\n", "src/a.rs": RUST}
    diff = change(box, before, {"src/lib.rs": "mod b;\n", "src/a.rs": None, "src/b.rs": RUST})
    assert not SuiteChange(diff).edits_old_tests
    assert not SuiteChange(diff).writes_tests


def test_rusts_doc_examples_are_tests(box):
    source = "/// ```\n/// assert_eq!(sums::one(), {});\n/// ```\npub fn one() -> u8 {{ {} }}\n"
    diff = change(box, {"src/lib.rs": source.format(1, 1)}, {"src/lib.rs": source.format(2, 2)})
    assert with_old_tests(diff) == {"src/lib.rs": source.format(1, 2)}
    assert with_new_tests(diff) == {"src/lib.rs": source.format(2, 1)}


@pytest.mark.parametrize(
    "settings",
    [
        {"web/jest.config.js": "module.exports = {setupFilesAfterEnv: [\n  '<rootDir>/tools/prepare',\n]}"},
        {"web/.mocharc.json": {"require": "./tools/prepare.js"}},
        {
            "web/package.json": {
                "scripts": {"test": "node --import ./tools/prepare.js --test"},
                "exports": {"require": "./index.js"},
            }
        },
    ],
)
def test_a_set_up_file_is_known_from_the_runners_settings(box, settings):
    files = ["web/tools/prepare.js", "web/index.js", "odd\nname/index.js"]
    mixed = with_old_tests(change(box, settings | dict.fromkeys(files, "old"), dict.fromkeys(files, "new")))
    assert [mixed[path] for path in files] == ["old", "new", "new"]


def test_patterns_mean_what_they_do_in_a_gitignore():
    patterns = ["qa[-_]data/", "*.chk", "!keep.chk", "/top/**/a?c", "\\#odd", "[xy]ray", "two words/"]
    tests = ["src/qa_data/f", "deep/one.chk", "dir.chk/f", "top/m/abc", "#odd", "yray", "two words/f"]
    others = ["qa.data/f", "keep.chk", "src/top/abc", "odd", "zray", "two/words"]
    suite = SuiteFiles(patterns)
    assert [path for path in tests + others if suite.kind_by_path(path) == Kind.TEST] == tests
