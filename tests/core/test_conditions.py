import random

import pytest

from runner.core.errors import SetupError
from runner.workflows.definition.conditions import holds, names

VALUES = {"n": 3, "out": " 10\n", "word": "ok", "list": ["知识", 2], "long": "45min", "no": "false", "sly": "x' or 'a"}


@pytest.mark.parametrize(
    ("condition", "verdict"),
    [
        ("n > 2 and n <= 3", True),
        ("{{out}} > 9", True),
        ("{{out}} > '9'", True),
        ("{{word}} == 'ok'", True),
        ("'{{word}}!' == \"ok!\"", True),
        ("'1.10' == '1.1'", False),
        ("long > 30min", True),
        ("n > 30min", False),
        ("list contains '知识' && '2' in list", True),
        ("word not in ['ok', 'fine']", False),
        ("not (n == 3 or missing)", False),
        ("'S10' >= 'S2'", False),
        ("no", False),
        ("no == false", True),
        ("n == true", False),
        ("{{sly}} == 'a'", False),
        ("NOT n == -1", True),
    ],
)
def test_what_holds(condition, verdict):
    assert holds(condition, VALUES.__getitem__) is verdict


@pytest.mark.parametrize(
    ("condition", "told"),
    [
        ("n = 3", "write =="),
        ("n == 'a", "close the quote"),
        ("n >", "the end where a value"),
        ("__import__('os')", "where the end should be"),
        ("(" * 500 + "1" + ")" * 500, "nested deeper"),
        ("word > 3", "two numbers"),
    ],
)
def test_what_is_refused(condition, told):
    with pytest.raises(SetupError, match=told):
        holds(condition, VALUES.__getitem__)


def test_names_are_found_in_operands_and_texts():
    assert names("{{a.b}} > c and '{{d}}' in [e]") == ["a.b", "c", "d", "e"]


def test_any_text_is_answered_or_refused():
    chance, answered = random.Random(1), 0
    pieces = [
        *VALUES,
        *"()[],'\"{}<>=!-. \n\\",
        "==",
        "and",
        "or",
        "not",
        "in",
        "contains",
        "1",
        "2.5",
        "30min",
        "{{n}}",
        "null",
        "²",
    ]
    for _ in range(30_000):
        condition = chance.choice(["", " "]).join(chance.choices(pieces, k=chance.randint(1, 7)))
        try:
            answered += holds(condition, VALUES.get) in (True, False)
        except SetupError as error:
            assert error.hint  # noqa: PT017
    assert answered > 1000
