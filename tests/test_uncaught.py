"""What the report keeps of the way in which a script failed."""

import pytest
from helpers import checked

EXITS = """import sys, threading
try:
    sys.exit("caught")
except SystemExit:
    pass
threading.Thread(target=sys.exit, args=["only a thread"]).start()
sys.exit({})
"""


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (EXITS.format("'no 数据'"), [("SystemExit: no 数据", 7)]),
        (EXITS.format(2), []),
        ("pass\nx = (1,\n", [("SyntaxError: '(' was never closed", 2)]),
    ],
    ids=["text", "status", "syntax"],
)
def test_a_failure_has_its_message_and_line(tmp_path, script, expected):
    done, report = checked(tmp_path, script)
    exceptions = report["runs"][0]["exceptions"]
    assert [(each["message"], each["place"]["line"]) for each in exceptions] == expected
    assert done.returncode == 3 and "nothing was checked" in done.stdout and "Move its model" not in done.stdout
