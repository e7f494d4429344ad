"""A user's network on Feature maps: its diagram, and a padded window's values."""

from playwright.sync_api import expect

NET = """
from torch import nn

def net():
    shrinking = nn.Conv2d(3, 4, 3, 2, 1), nn.MaxPool2d(3, 2, 1)
    return nn.Sequential(*shrinking, nn.AdaptiveAvgPool2d(1), nn.Flatten())
"""


def test_a_corner_cell_shows_its_padded_window(serve, visit, tmp_path):
    (tmp_path / "own.py").write_text(NET)
    with serve("--checkpoint", f"{tmp_path / 'own.py'}:net", "--size", "32") as address:
        page = visit("feature-maps?block=2&scale=raw&ops=max", address=address)
        expect(page.locator(".bp-diagram")).to_contain_text("3×3 max pooling, stride 2, padding 1")
        page.locator(".bp-panels .bp-frame").hover(position={"x": 5, "y": 5})
        expect(page.locator(".bp-place")).to_contain_text("row 1, column 1")
        *window, pooled = page.locator(".bp-values span").all_inner_texts()
    assert [cell == "·" for cell in window] == [1, 1, 1, 1, 0, 0, 1, 0, 0]
    largest, shown = (
        max(float(cell.replace("−", "-")) for cell in cells if cell != "·")
        for cells in (window, [pooled])
    )
    assert abs(largest - shown) <= 0.011
