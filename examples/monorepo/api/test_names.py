from names import is_valid


def test_a_blank_name_is_refused():
    assert not is_valid("  ")


def test_a_name_has_at_most_twenty_characters():
    assert is_valid("x" * 20)
    assert not is_valid("x" * 21)
