import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture
def tree(tmp_path):
    """An empty saved sysfs tree."""
    from support.tree import Tree

    return Tree(tmp_path / "sys")
