from cudakiln.doctor.mirrors import _unreachable


def test_builds_do_not_fail_for_want_of_an_addons_index():
    assert "from source" in _unreachable("pyg", "No answer.").fix
    assert "will fail" in _unreachable("pypi", "No answer.").fix
