import pytest

from runner.agents.output.declaration import declares_changed_tests


@pytest.mark.parametrize(
    "text",
    [
        "",
        "N/A",
        "n/a - the feature is new",
        "None.",
        "-",
        "yes",
        "Not applicable",
        "No existing tests were changed.",
        "none (only added new tests)",
        "Existing tests are unchanged",
        "I did not modify any tests.",
        "Added test_double to test_shop.py",
        "Only added tests; nothing was changed",
        "I made no changes to the tests",
        "The existing tests needed no changes",
        "All tests pass",
        "Existing tests still pass.",
        "Everything is fine here",
        "See the summary",
        "which, and why",
        "没有修改测试",
    ],
)
def test_filler_declares_nothing(text):
    assert not declares_changed_tests(text)


@pytest.mark.parametrize(
    "text",
    [
        "test_plural",
        "tests/cow.test.js",
        "The old test expects kine.",
        "the item asks for it",
        "No longer true: the plural is cows",
        "Added a case, and updated the expected layout",
        "test_a expects the old text; the others are unchanged",
        "旧测试期望的是旧格式",
    ],
)
def test_which_test_or_why_is_a_declaration(text):
    assert declares_changed_tests(text)
