import pytest

from cachetally.ingest.formats.turns import project_name


@pytest.mark.parametrize(
    ("directory", "branch"),
    [
        ("/home/dev/shop", "main"),
        ("/home/dev/shop", "shop"),
        ("/home/dev/src/shop/", None),
        ("/home/dev/src/shop/1", None),
        ("/home/dev/shop/.worktrees/2", None),
        ("/home/dev/shop/worktrees/3/api", None),
        ("/home/dev/shop/.claude/worktrees/fix-cart", None),
        ("/home/dev/shop-worktrees/fix-cart", None),
        ("/home/dev/shop.worktrees/fix-cart", None),
        ("/home/dev/worktrees/shop/fix-cart", None),
        ("/Users/dev/.codex/worktrees/4f2a/shop", None),
        ("/Users/dev/.cursor/worktrees/shop/qzk", None),
        ("/Users/dev/.claude-worktrees/shop/quiet-otter", None),
        ("/Users/dev/conductor/workspaces/shop/lisbon", None),
        ("/home/dev/shop/fix-cart", "fix-cart"),
        ("/home/dev/shop-fix-cart", "dev/fix-cart"),
        ("C:\\Users\\dev\\shop\\.worktrees\\1", None),
    ],
)
def test_work_trees_have_their_projects_name(directory, branch):
    assert project_name(directory, branch) == "shop"


@pytest.mark.parametrize("name", ["2048", "shop-2", "worktrees"])
def test_a_project_that_only_looks_like_a_work_tree_keeps_its_name(name):
    assert project_name(f"/home/dev/{name}", "main") == name
