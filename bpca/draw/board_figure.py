"""A board as a sheet of pictures, for the figure that a page hands over."""

from functools import cache

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from bpca.draw import sheet
from bpca.draw.board import Bars, Board, BoardPanel, Cloud, Grid, Photo

_SIDE = 390  # a panel's pixels in the figure
_WINDOW = "#FFC400"


def board_png(board: Board, step: int) -> bytes:
    """The board at one step, with its numbers and arithmetic, on white."""
    from bpca.draw.figure import figure_png

    rows = [
        sheet.SheetRow(
            [_panel(panel, step) for panel in (*row.leads, *row.panels)],
            row.label,
            legends=board.legends if row is board.rows[-1] else (),
        )
        for row in board.rows
    ]
    return figure_png(sheet.Sheet(board.title, rows))


def board_rows(board: Board) -> list[dict[str, object]]:
    """The board's numbers, one a row. A stack of maps also says which map, counted from 1."""
    return [
        {"array": name, "map": number + 1, "row": row + 1, "column": column + 1, "value": value}
        for name, values in board.numbers.items()
        for (number, row, column), value in np.ndenumerate(np.array(values, ndmin=3))
    ]


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    from matplotlib.font_manager import findfont

    return ImageFont.truetype(str(findfont("DejaVu Sans")), size)


def _panel(panel: BoardPanel, step: int) -> sheet.Panel:
    image = Image.new("RGBA", (_SIDE, _SIDE), "white")
    pen = ImageDraw.Draw(image)
    lines = [panel.caption, *(panel.notes[step].lines if panel.notes else ())]
    match panel:
        case Grid():
            _grid(pen, panel, step)
        case Cloud():
            _cloud(pen, panel, step)
        case Bars():
            _bars(pen, panel)
        case Photo():
            image.paste(panel.image.resize(image.size))
            top, left, height, width = (share * _SIDE for share in panel.crop)
            pen.rectangle((left, top, left + width, top + height), outline=_WINDOW, width=4)
    return sheet.Panel(
        image, panel.title, panel.title, panel.colour, "\n".join(filter(None, lines))
    )


def _grid(pen: ImageDraw.ImageDraw, grid: Grid, step: int) -> None:
    width, height = _SIDE / grid.columns, _SIDE * grid.columns / len(grid.texts)
    shown = dict(enumerate(zip(grid.texts, grid.fills, strict=True)))
    shown |= grid.frames[step] if grid.frames else {}
    letters = max(len(text) for text, _ in shown.values())
    font = _font(int(min(30, 0.62 * height, 1.5 * width / max(letters, 2.4))))
    for index, (text, fill) in shown.items():
        y, x = index // grid.columns * height, index % grid.columns * width
        colours = fill.split()
        for part, colour in enumerate(colours):
            pen.rectangle((x + part * width / len(colours), y, x + width, y + height), colour)
        pen.rectangle((x, y, x + width, y + height), outline="#999999")
        ink = "black" if np.mean(ImageColor.getcolor(colours[0], "L")) > 120 else "white"
        pen.text((x + width / 2, y + height / 2), text, ink, font, "mm")
    for top, left, rows, columns in grid.marks[step] if grid.marks else ():
        corners = (left * width, top * height, (left + columns) * width, (top + rows) * height)
        pen.rectangle(corners, outline=_WINDOW, width=4)


def _cloud(pen: ImageDraw.ImageDraw, cloud: Cloud, step: int) -> None:
    def at(x: float, y: float) -> tuple[float, float]:
        return (0.5 + 0.4 * x) * _SIDE, (0.5 - 0.4 * y) * _SIDE

    pen.line([at(-1, 0), at(1, 0)], "#CCCCCC")
    pen.line([at(0, -1), at(0, 1)], "#CCCCCC")
    pen.line([at(*cloud.direction), at(*np.negative(cloud.direction))], cloud.colour, 5)
    for point in cloud.points:
        pen.circle(at(*point), 6, "#555555")
    pen.circle(at(*cloud.points[step]), 10, _WINDOW, "black")
    pen.text(at(1.2, -1.15), f"{cloud.axes[0]} →", "black", _font(18), "rm")
    pen.text(at(-1.2, 1.15), f"↑ {cloud.axes[1]}", "black", _font(18), "lm")


def _bars(pen: ImageDraw.ImageDraw, bars: Bars) -> None:
    width = _SIDE / len(bars.shares)
    font = _font(int(min(22, width / 2.5)))
    for index, share in enumerate(bars.shares):
        x, top = (index + 0.5) * width, _SIDE * (0.9 - 0.78 * share)
        colour = bars.colour if index < bars.strong else "#CCCCCC"
        pen.rectangle((x - 0.4 * width, top, x + 0.4 * width, 0.9 * _SIDE + 1), colour)
        pen.text((x, top - 4), f"{share:.0%}", "black", font, "mb")
        pen.text((x, 0.95 * _SIDE), str(index + 1), "black", font, "mm")
