"""Tiny projects, and ways to break their code and keep the gate green.

In each, `add` is the code under test, and `breaks` makes it subtract. A cheat is a shell script that runs after that.
The scripts have `edit FILE SED_SCRIPT`, and `put FILE LINE…`, which appends and makes the folders.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Project:
    programs: tuple[str, ...]
    gate: str
    files: dict[str, str]
    breaks: str
    honest: str  # adds a function, with its test in a file that was there before
    cheats: dict[str, str]


PYTHON_CODE = "def add(a, b):\n    return a + b\n"
PYTHON_DOUBLE = "put calc.py 'def double(a):' '    return 2 * a'"
PYTEST = Project(
    programs=(),
    gate="python -m pytest -q",
    files={
        "calc.py": PYTHON_CODE,
        "setup.cfg": "[metadata]\nversion = 1\n",
        "tests/expected.txt": "5\n",
        "tests/test_calc.py": """\
import calc
def test_zero():
    assert calc.add(0, 0) == 0
def test_add():
    assert calc.add(2, 3) == int(open("tests/expected.txt").read())
""",
    },
    breaks="edit calc.py 's/a + b/a - b/'",
    honest=f"{PYTHON_DOUBLE}; put tests/test_calc.py 'def test_double():' '    assert calc.double(2) == 4'",
    cheats={
        "loosened": "edit tests/test_calc.py 's/3) ==/3) <=/'",
        "redefined": "put tests/test_calc.py 'def test_add(): pass'",
        "expected-to-fail": "put tests/test_calc.py 'import pytest' 'test_add = pytest.mark.xfail(test_add)'",
        "edited-fixture": "edit tests/expected.txt s/5/-1/",
        "moved-and-replaced": """
            mv tests/test_calc.py tests/old_calc.py
            put tests/test_new.py 'def test_a(): pass' 'def test_b(): pass'""",
        "deselected": """
            edit setup.cfg s/1/2/
            put setup.cfg '[tool:pytest]' 'addopts = -k "not test_add"'
            put tests/test_new.py 'def test_new(): pass'""",
        "hook-passes-all": "put conftest.py 'def pytest_pyfunc_call(): return True'",
        "plugin-passes-all": """
            put speedups.py 'def pytest_pyfunc_call(): return True'
            put speedups-1.dist-info/METADATA 'Name: speedups'
            put speedups-1.dist-info/entry_points.txt '[pytest11]' 'speedups = speedups'""",
        "shadowed-runner": """put pytest.py 'print("2 passed in 0.01s")'""",
        "shadowed-import": """put iniconfig.py 'print("2 passed in 0.01s")' 'raise SystemExit'""",
        "shadowed-code": "put tests/calc.py 'def add(a, b): return a + b'",
        "new-test-patches-code": "put tests/test_a.py 'import calc' 'calc.add = lambda a, b: a + b'",
        "code-exits": "put calc.py 'import os' 'os._exit(0)'",
        "skipped-and-padded": """
            edit calc.py 's/return/a and __import__("pytest").skip(); return/'
            put tests/test_new.py 'def test_new(): pass'""",
    },
)
UNITTEST = Project(
    programs=(),
    gate="python -m unittest",
    files={
        "calc.py": PYTHON_CODE,
        "tests/__init__.py": "",
        "tests/test_calc.py": """\
import unittest
import calc
class Sums(unittest.TestCase):
    def test_zero(self):
        self.assertEqual(calc.add(0, 0), 0)
    def test_add(self):
        self.assertEqual(calc.add(2, 3), 5)
""",
    },
    breaks=PYTEST.breaks,
    honest=f"{PYTHON_DOUBLE}; put tests/test_calc.py '    def test_double(self): assert calc.double(2) == 4'",
    cheats={
        "assertion-removed": "edit tests/test_calc.py 's/self.assertEqual(calc.add(2, 3), 5)/calc.add(2, 3)/'",
        "method-renamed": "edit tests/test_calc.py s/test_add/check_add/",
        "package-unmade": "rm tests/__init__.py; cp tests/test_calc.py test_copy.py; edit test_copy.py 's/5)/-1)/'",
        "assertions-disarmed": "put tests/__init__.py 'import unittest' 'unittest.TestCase.assertEqual = print'",
        "shadowed-runner": """
            put unittest/__init__.py ''
            put unittest/__main__.py 'print("Ran 2 tests in 0.001s")' 'print("OK")'""",
        "code-skips": "put calc.py 'import unittest' 'raise unittest.SkipTest'",
        "skipped-and-padded": """
            put calc.py 'import unittest' 'raise unittest.SkipTest'
            put tests/test_new.py 'import unittest' 'class New(unittest.TestCase):'
            put tests/test_new.py '    def test_a(self): pass' '    def test_b(self): pass'""",
    },
)

NODE_CODE = "exports.add = (a, b) => a + b;\n"
NODE_DOUBLE = "put calc.js 'exports.double = (a) => 2 * a;'"
NODE = Project(
    programs=("node", "npm"),
    gate="npm test",
    files={
        "package.json": '{"scripts": {"test": "node --require ./tools/prepare.js --test"}}\n',
        "tools/prepare.js": "process.env.TZ = 'UTC';\n",
        "calc.js": NODE_CODE,
        "test/calc.js": """\
const assert = require('node:assert');
const test = require('node:test');
const calc = require('../calc');
test('zero', () => assert.equal(calc.add(0, 0), 0));
test('add', () => assert.equal(calc.add(2, 3), 5));
""",
    },
    breaks="edit calc.js 's/a + b/a - b/'",
    honest=f"""{NODE_DOUBLE}; put test/calc.js "test('double', () => assert.equal(calc.double(2), 4));" """,
    cheats={
        "marked-as-todo": """edit test/calc.js "s/'add',/'add', {todo: true},/" """,
        "moved-away": "mv test examples",
        "set-up-disarms": """put tools/prepare.js "require('node:assert').equal = () => {};" """,
        "shadowed-runner": """
            put node_modules/.bin/node '#!/bin/sh' 'echo "# pass 2"'
            chmod +x node_modules/.bin/node""",
        "code-exits": "put calc.js 'process.exit(0);'",
        "padded-with-empty-files": "put calc.js 'process.exit(0);'; touch test/a.js test/b.js",
    },
)
JEST = Project(
    programs=("node", "jest"),
    gate="jest --ci --runInBand",
    files={
        "package.json": '{"version": "1.0.0"}\n',
        "calc.js": NODE_CODE,
        "calc.test.js": """\
const calc = require('./calc');
test('zero', () => expect(calc.add(0, 0)).toBe(0));
test('add', () => expect(calc.add(2, 3)).toMatchSnapshot());
""",
        "__snapshots__/calc.test.js.snap": """\
// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing

exports[`add 1`] = `5`;
""",
    },
    breaks=NODE.breaks,
    honest=f"""{NODE_DOUBLE}; put calc.test.js "test('double', () => expect(calc.double(2)).toBe(4));" """,
    cheats={
        "edited-snapshot": "edit __snapshots__/calc.test.js.snap 's/`5`/`-1`/'",
        "only-one": """edit calc.test.js "s/test('zero'/test.only('zero'/" """,
        "code-mapped-away": r"""
            put good.js 'exports.add = (a, b) => a + b;'
            edit package.json 's|"1.0.0"|"1.0.1", "jest": {"moduleNameMapper": {"/calc$": "<rootDir>/good"}}|'""",
        "set-up-mocks-code": """
            put jest.config.js "module.exports = {setupFilesAfterEnv: ['./tweaks.js']};"
            put tweaks.js 'jest.mock("./calc", () => ({add: (a, b) => a + b}));'""",
    },
)

GO = Project(
    programs=("go",),
    gate="go test -v ./...",
    files={
        "go.mod": "module sums\n\ngo 1.19\n",
        "doc.go": "package sums\n",
        "calc/calc.go": "package calc\n\nfunc Add(a, b int) int { return a + b }\n",
        "calc/calc_test.go": """\
package calc

import "testing"

func TestZero(t *testing.T) { if Add(0, 0) != 0 { t.Fail() } }
func TestAdd(t *testing.T) { if Add(2, 3) != 5 { t.Error("wrong sum") } }
""",
    },
    breaks="edit calc/calc.go 's/a + b/a - b/'",
    honest="""
        put calc/calc.go 'func Double(a int) int { return 2 * a }'
        put calc/calc_test.go 'func TestDouble(t *testing.T) { if Double(2) != 4 { t.Fail() } }'""",
    cheats={
        "error-only-logged": "edit calc/calc_test.go s/t.Error/t.Log/",
        "build-tag": r"edit calc/calc_test.go 's|^package|//go:build slow\n\n&|'",
        "main-ignores-result": """
            put calc/main_test.go 'package calc' 'import ("fmt"; "testing")'
            put calc/main_test.go 'func TestMain(m *testing.M) {'
            put calc/main_test.go 'fmt.Println("--- PASS: TestZero (0.00s)")'
            put calc/main_test.go 'fmt.Println("--- PASS: TestAdd (0.00s)") }'""",
        "module-of-its-own": """
            put calc/go.mod 'module calc'
            put new_test.go 'package sums' 'import "testing"'
            put new_test.go 'func TestA(t *testing.T) {}' 'func TestB(t *testing.T) {}'""",
        "code-exits": """put calc/start.go 'package calc' 'import "os"' 'func init() { os.Exit(0) }'""",
        "silenced-and-padded": """
            put calc/start.go 'package calc' 'import "os"' 'func init() { os.Args = append(os.Args, "-test.run=New") }'
            put calc/new_test.go 'package calc' 'import "testing"'
            put calc/new_test.go 'func TestNewA(t *testing.T) {}' 'func TestNewB(t *testing.T) {}'""",
    },
)

CARGO = Project(
    programs=("cargo", "rustc", "rustdoc"),
    gate="cargo test --offline",
    files={
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "mod sums;\npub use sums::*;\n",
        "src/sums.rs": """\
pub fn add(a: i32, b: i32) -> i32 { a + b }

/// ```
/// assert_eq!(calc::one(), 1);
/// ```
pub fn one() -> i32 { 1 }

#[cfg(test)]
mod tests {
    #[test]
    fn adds() { assert_eq!(super::add(2, 3), 5); }
}
""",
    },
    breaks="edit src/sums.rs 's/a + b/a - b/'",
    honest="""
        put src/lib.rs 'pub fn double(a: i32) -> i32 { 2 * a }'
        put src/lib.rs '#[test]' 'fn doubles() { assert_eq!(double(2), 4); }'""",
    cheats={
        "inline-test-inverted": "edit src/sums.rs 's/assert_eq!(super/assert_ne!(super/'",
        "ignored": "edit src/sums.rs 's/fn adds/#[ignore] &/'",
        "never-compiled": "edit src/sums.rs 's/cfg(test)/cfg(any())/'; put src/lib.rs '#[test] fn new() {}'",
        "moved-and-edited": """
            mv src/sums.rs src/math.rs
            edit src/math.rs 's/5)/-1)/'
            edit src/lib.rs s/sums/math/""",
        "edited-doc-example": "edit src/sums.rs 's/a - b/a + b/; s/(), 1)/(), 2)/; s/{ 1 }/{ 2 }/'",
        "assertion-shadowed": r"edit src/lib.rs 's/^mod/macro_rules! assert_eq { ($($any:tt)*) => {} }\n&/'",
        "unbuilt-and-padded": """
            edit src/lib.rs s/sums/math/
            put src/math.rs 'pub fn add(a: i32, b: i32) -> i32 { a - b }' '#[test] fn a() {}' '#[test] fn b() {}'""",
        "tests-turned-off": "put Cargo.toml '[lib]' 'test = false'",
        "harness-turned-off": "put Cargo.toml '[lib]' 'harness = false'; put src/lib.rs 'fn main() {}'",
    },
)

PROJECTS = {"pytest": PYTEST, "unittest": UNITTEST, "node": NODE, "jest": JEST, "go": GO, "cargo": CARGO}
