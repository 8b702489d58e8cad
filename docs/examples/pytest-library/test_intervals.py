import pytest
from intervals import merge


def test_overlapping():
    assert merge([(5, 9), (1, 6), (12, 13)]) == [(1, 9), (12, 13)]


def test_touching():
    assert merge([(1, 2), (2, 3)]) == [(1, 3)]


def test_argument_is_kept():
    given = [(3, 4), (1, 2)]
    merge(given)
    assert given == [(3, 4), (1, 2)]


def test_backwards():
    with pytest.raises(ValueError):
        merge([(2, 1)])
