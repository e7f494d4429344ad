"""LabelMe's JSON files, whose shapes are drawn as LabelMe's own export draws them."""

import base64
import json
import math
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from bpca.data.images import MAX_PIXELS, make_room, open_upright
from bpca.data.marks import UNLABELLED, Mark, Marked, marked, work_bytes
from bpca.errors import BpcaError
from bpca.memory import room

_LINE_WIDTH, _POINT_RADIUS = 10, 5


def label_mark(label: str) -> Mark:
    """A label as a mark: LabelMe has its own words for the ground and for unlabelled pixels."""
    return {"_background_": 0, "__ignore__": UNLABELLED}.get(label, label)


@room()
def read_shapes(data: bytes, name: str) -> Marked:
    """The file's shapes on a ground of 0, the later ones on top."""
    try:
        fields = json.loads(data)
        width, height = int(fields["imageWidth"]), int(fields["imageHeight"])
        if not 0 < width * height <= MAX_PIXELS:
            raise BpcaError(f"{name} gives its picture the impossible size {width}×{height}.")
        # JSON's objects take many times the bytes of their text.
        make_room((width, height), 5 * width * height + 20 * len(data), name)
        canvas = Image.new("L", (width, height))
        numbers: dict[Mark, int] = {0: 0}
        for shape in fields["shapes"]:
            number = numbers.setdefault(label_mark(shape["label"].strip()), len(numbers))
            if number >= UNLABELLED:
                raise BpcaError(f"{name} holds over {UNLABELLED - 1} different labels.")
            _draw(canvas, shape, number, name)
    except BpcaError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise BpcaError(
            f"{name} is damaged, or is not a LabelMe file. Save it again in LabelMe."
        ) from error
    return marked(np.asarray(canvas), name, {number: mark for mark, number in numbers.items()})


def _draw(canvas: Image.Image, shape: dict[str, Any], number: int, name: str) -> None:
    pen, points = ImageDraw.Draw(canvas), [(float(x), float(y)) for x, y in shape["points"]]
    match kind := shape.get("shape_type") or "polygon":
        case "polygon" | "oriented_rectangle":
            pen.polygon(points, number, number)
        case "rectangle":
            across, down = zip(*points, strict=True)
            pen.rectangle((min(across), min(down), max(across), max(down)), number, number)
        case "circle" | "point":
            radius = math.dist(points[0], points[1]) if kind == "circle" else _POINT_RADIUS
            pen.circle(points[0], radius, number, number)
        case "line" | "linestrip":
            pen.line(points, number, _LINE_WIDTH)
        case "mask":
            stencil = open_upright(base64.b64decode(shape["mask"]), name, work_bytes).convert("L")
            corner = (int(points[0][0]), int(points[0][1]))
            canvas.paste(number, corner, Image.fromarray(np.asarray(stencil) > 0))
        case _:
            raise BpcaError(f"{name} holds a shape of the kind {kind!r}. Redraw it as a polygon.")
