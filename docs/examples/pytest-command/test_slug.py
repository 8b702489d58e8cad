import os
import subprocess

import pytest


def slug(title, *args):
    command = os.environ["HOLDOUT_CALL"]  # the one line that knows of Holdout
    return subprocess.run([command, *args], input=title, capture_output=True, text=True)


@pytest.mark.parametrize(
    "title, expected",
    [("Hello World", "hello-world"), ("  C++ & you! ", "c-you"), ("Crème brûlée", "creme-brulee")],
)
def test_words(title, expected):
    assert slug(title).stdout == expected + "\n"


def test_separator():
    assert slug("Route 66", "--separator", "_").stdout == "route_66\n"


def test_no_words():
    result = slug("?!")
    assert result.returncode == 1
    assert result.stderr
