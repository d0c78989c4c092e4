def test_with_no_git_the_error_says_to_install_it(box):
    (box.tmp / "empty").mkdir()
    said = box.ua("status", code=2, PATH=str(box.tmp / "empty")).err
    assert "git is not installed" in said
