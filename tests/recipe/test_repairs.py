"""Telling init's entries from the user's, and writing a repair into the recipe."""

import pytest

from cudakiln.errors import BadInput
from cudakiln.model.plan import Flavour
from cudakiln.recipe.load import load_recipe, parse_recipe
from cudakiln.recipe.repairs import Repair, signature, write_repairs, written_by_init

HEAD = "frameworks: {chainer: 7.8.1}\n"
NEWER, GONE = Repair("a==1", "a==2", "why"), Repair("a==1", None, "why")


def test_an_edited_or_added_entry_is_the_users():
    text = f"{HEAD}pip:\n  - a==1  # x:1\n  - b==1  # x:2\n  - ./c\n"
    text += signature(["a==1", "b==1", "./c"])
    assert written_by_init(parse_recipe(text, "r")) == ["a==1", "b==1"]
    edited = text.replace("a==1", "a==2").replace("  - ./c", "  - d==1  # x:2")
    assert written_by_init(parse_recipe(edited, "r")) == ["b==1"]


@pytest.mark.parametrize(
    ("before", "repair", "after"),
    [
        ("\n  - a==1  # x:1 (a==1)", NEWER, "\n  - a==2  # x:1 (a==1); was a==1: why"),
        ("\n\t- 'a==1'\n\t- aa==1", NEWER, "\n\t- 'a==2'  # was a==1: why\n\t- aa==1"),
        (" [ba==1, a==1.1, a==1]", NEWER, " [ba==1, a==1.1, a==2]  # was a==1: why"),
        (" a==1", NEWER, " a==2  # was a==1: why"),
        ("\n  - a==1  # x:1\n  - b", GONE, "\n  # - a==1  # x:1; left out: why\n  - b"),
        (" [a==1, b]", GONE, " [b]  # left out a==1: why"),
        (
            '\n  - "a==1; os_name == \\"posix\\""',
            Repair('a==1; os_name == "posix"', "a==2", "why"),
            '\n  - "a==2; os_name == \\"posix\\""  # was a==1: why',
        ),
    ],
)
def test_only_the_entry_and_its_comment_change(tmp_path, before, repair, after):
    file, rest = tmp_path / "r.yaml", "\nrun:\n  - a==1\n"
    file.write_text(f"{HEAD}pip:{before}{rest}")
    saved = write_repairs(load_recipe(str(file)), Flavour.CPU, [repair])
    assert file.read_text() == saved.text == f"{HEAD}pip:{after}{rest}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_the_encoding_the_line_ends_the_mode_and_a_link_stay(tmp_path, encoding, mark):
    text = f"{mark}{HEAD}# café\r\npip:\r\n  - a==1\r\n  - b"
    file, link = tmp_path / "real.yaml", tmp_path / "r.yaml"
    file.write_bytes(text.encode(encoding))
    file.chmod(0o640)
    link.symlink_to(file)
    write_repairs(load_recipe(str(link)), Flavour.CPU, [NEWER])
    assert file.read_bytes() == text.replace("a==1", "a==2  # was a==1: why").encode(encoding)
    assert (link.is_symlink(), file.stat().st_mode & 0o777) == (True, 0o640)


def test_an_edit_made_meanwhile_is_not_lost(tmp_path):
    file = tmp_path / "r.yaml"
    file.write_text(f"{HEAD}pip: [a==1]\n")
    loaded = load_recipe(str(file))
    file.write_text(f"{HEAD}pip: [a==1, b]\n")
    with pytest.raises(BadInput, match="changed while it was being locked"):
        write_repairs(loaded, Flavour.CPU, [NEWER])
    assert file.read_text() == f"{HEAD}pip: [a==1, b]\n"
    file.write_text(f"{HEAD}apt: [git]\npip: [a==1]\n")
    assert write_repairs(loaded, Flavour.CPU, [NEWER]).apt == ("git",)
    assert write_repairs(loaded, Flavour.CPU, [NEWER]).text.count("was a==1") == 1


def test_an_entry_that_is_written_elsewhere_is_left_to_the_user(tmp_path):
    file, text = tmp_path / "r.yaml", f"{HEAD}run: [&x a==1]\npip: [*x]\n"
    file.write_text(text)
    with pytest.raises(BadInput, match=r"(?s)you must write in.*Took a==2 for a==1"):
        write_repairs(load_recipe(str(file)), Flavour.CPU, [NEWER])
    assert file.read_text() == text
