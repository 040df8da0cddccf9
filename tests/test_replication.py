from replication.__main__ import replace_section
from replication.published import beside


def test_a_section_is_replaced_alone_and_the_order_is_fixed(tmp_path):
    page = tmp_path / "replication.md"
    replace_section(page, "group_models", "## Groups\n\nomega\\* \\1 stays\n")
    replace_section(page, "behaviour", "## Old")
    replace_section(page, "behaviour", "## New")
    text = page.read_text(encoding="utf-8")
    assert "## Old" not in text
    assert (
        text.index("# Replication") < text.index("## New") < text.index("## Groups\n\nomega\\* \\1 stays\n")
    )


def test_an_estimate_outside_the_published_interval_is_marked():
    published = (0.74, 0.69, 0.79)
    assert beside((0.70, 0.60, 0.80), published, 2) == "0.70 [0.60, 0.80]"
    assert beside((0.60, 0.49, 0.71), published, 2) == "**0.60 [0.49, 0.71]**"
