"""Which faults are planted, and that each is one that the language's own compiler takes."""

import subprocess
import sys

import pytest

from runner.core.git.diff import Diff
from runner.core.git.repo import Repo
from runner.testsuite import mutants
from tests.box import needs
from tests.checks.test_cheats import find

PYTHON = """\
def price(count, seen):
    if count > 9:
        seen.append(count)
        return count * 2
    return count
"""
JAVASCRIPT = """\
const price = (count, seen) => {
  if (count > 9) {
    seen.push(count);
    return count * 2;
  }
  return count;
};
"""
GO = """\
package shop
func Price(count int, seen map[int]int) (total int, err error) {
	if count > 9 {
		delete(seen, count)
		return count * 2, nil
	}
	return count, nil
}
"""
RUST = """\
pub fn price(count: i32, seen: &mut Vec<i32>) -> Result<i32, String> {
    if count > 9 {
        seen.push(count);
        return Ok(count * 2);
    }
    return Ok(count);
}
#[cfg(test)]
mod tests {
    fn helper(a: i32) -> i32 { a + 1 }
}
"""
JAVA = """\
class Shop { static int price(int count, java.util.List<Integer> seen) {
    if (count > 9) {
        seen.add(count);
        return count * 2;
    }
    return count;
} }
"""
C = """\
int price(int count, void (*seen)(int)) {
    if (count > 9) {
        seen(count);
        return count * 2;
    }
    return count;
}
"""
LANGUAGES = {
    "shop.py": (PYTHON, [sys.executable, "-m", "py_compile"]),
    "shop.js": (JAVASCRIPT, ["node", "--check"]),
    "shop.ts": (JAVASCRIPT.replace("(count, seen)", "(count: number, seen: number[]): number"), None),
    "shop.go": (GO, ["go", "build"]),
    "shop.rs": (RUST, ["rustc", "--crate-type=lib", "--emit=metadata"]),
    "Shop.java": (JAVA, ["javac"]),
    "shop.c": (C, ["cc", "-fsyntax-only"]),
    "shop.cpp": (C, ["c++", "-fsyntax-only"]),
}


def planted(box, before, after, most=8):
    diff = Diff(Repo(box.root), box.commit(before), box.commit(after))
    return mutants.chosen(diff, diff.written, most)


def changes(box, text, before="", path="shop.py"):
    return [(mutant.fault.line, mutant.fault.change) for mutant in planted(box, {path: before}, {path: text})]


@pytest.mark.parametrize("path", LANGUAGES)
def test_each_language_gets_each_kind_of_fault_in_order_and_builds_with_it(box, path):
    text, compiler = LANGUAGES[path]
    found = planted(box, {}, {path: text})
    assert [mutant.kind for mutant in found] == list(mutants.Kind)
    assert len({mutant.content for mutant in found} - {text.encode()}) == 5
    if compiler:
        program, *options = compiler
        program = find(program) if program == "rustc" else needs(program)
        for mutant in found:
            (box.tmp / path).write_bytes(mutant.content)
            subprocess.run([program, *options, path], cwd=box.tmp, check=True)


def test_only_added_lines_are_touched_and_an_old_function_is_not_emptied(box):
    after = PYTHON.replace(
        "    return count\n", "    if count < 0 or count == 5:\n        return 0\n    return count\n"
    )
    assert changes(box, after, before=PYTHON) == [(5, "negated the condition")]


def test_lines_that_are_only_indented_anew_are_not_added(box):
    before = "def show(a):\n    draw(a + 1)\n"
    assert changes(box, "def show(a):\n    with lock:\n        draw(a + 1)\n", before) == []


def test_logging_comments_errors_and_empty_functions_are_left_alone(box):
    text = '''\
# if a > b: return a
if TYPE_CHECKING:
    prepare(1 + 1)
logger.info("%s", 1 + 1)
if verbose:
    print(2 + 2)
def later():
    """Returns a + b."""
    raise NotImplementedError
error = "no " + name
raise ValueError(3 - 1)
'''
    assert changes(box, text) == []


def test_code_for_another_platform_and_errors_that_are_passed_on_are_left_alone(box):
    before = "fn f(a: i32) -> i32 {\n    match a {\n        _ => 0,\n    }\n}\n"
    after = before.replace("        _", "        #[cfg(windows)]\n        1 => a + 1,\n        _")
    assert changes(box, f"{after}#[cfg(unix)]\nfn g(a: i32) -> i32 {{ a + 1 }}\n", before, "a.rs") == []
    before = "package a\nfunc f() (int, error) {\n}\n"
    assert changes(box, before.replace("{\n", "{\n\treturn size, err\n"), before, "a.go") == []


def test_the_choice_is_limited_and_the_same_each_time(box):
    text = "".join(f"def f{number}(a):\n    return a + {number}\n" for number in range(6))
    found = changes(box, text)
    assert [line for line, _ in found] == [1, 3, 5, 7, 9, 11, 2, 4]
    assert changes(box, text) == found
    assert planted(box, {}, {"more.py": text}, most=0) == []


def test_text_before_a_fault_and_line_endings_stay_as_they_are(box):
    text = "\ufeffNAME = 'é日本😀'\r\nTOTAL = a + b\r\n"
    [mutant] = planted(box, {}, {"shop.py": text})
    assert mutant.content == text.replace("+", "-").encode()


@pytest.mark.parametrize(
    "files", [{"a.py": b"x = a + b # \xe9\n"}, {"a.rb": "a + b\n"}, {"examples/a.py": "a + b\n"}, {"a.py": "def ((("}]
)
def test_other_files_get_no_fault(box, files):
    assert planted(box, {}, files) == []
