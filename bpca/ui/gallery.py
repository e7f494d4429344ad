"""Thumbnails to choose from."""

from collections.abc import Sequence

from PIL import Image, ImageOps

from bpca.ui.components import data_url, mount

_SIDE = 92


def thumbnail(value: str, label: str, image: Image.Image) -> dict[str, str]:
    """One item of a gallery."""
    small = ImageOps.fit(image, (min(_SIDE, *image.size),) * 2, Image.Resampling.BILINEAR)
    return {"value": value, "label": label, "url": data_url(small)}


def gallery(
    items: Sequence[dict[str, str]], key: str, chosen: str = "", *, grid: bool = False
) -> str | None:
    """Show the items. A grid's may have a `caption`. Returns the value of one just chosen."""
    data = {"items": list(items), "chosen": chosen, "grid": grid}
    value = mount("gallery", key=key, data=data, on_chosen_change=lambda: None).chosen
    return value if any(value == item["value"] for item in items) else None
