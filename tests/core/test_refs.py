import pytest

from runner.core.git.repo import Repo


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("prefix", ["refs/ua/kept", "refs/ua/kept/", "refs/ua/kept/deep/one"])
def test_a_ref_is_listed_whether_it_is_packed_or_not(box, packed, prefix):
    box.git("update-ref", "refs/ua/kept/deep/one", "HEAD")
    if packed:
        box.git("pack-refs", "--all")
    assert Repo(box.root).refs(prefix) == {"refs/ua/kept/deep/one": box.git("rev-parse", "HEAD")}
