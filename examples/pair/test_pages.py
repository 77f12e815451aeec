from pages import page


def test_the_last_page_may_be_short():
    assert page("abcde", 3, size=2) == "e"
