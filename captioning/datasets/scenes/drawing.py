"""The cartoon animals and vehicles of the generated scenes."""

from pathlib import Path

from PIL import Image, ImageDraw

type Box = tuple[float, float, float, float]

SIDE = 128
OVERSAMPLE = 2
ANIMALS = ("cat", "dog", "horse", "bird")
KINDS = (*ANIMALS, "bus", "boat")
ACTIONS = ("stand", "sit", "jump", "eat", "sleep")
SIZES = {"small": 27, "big": 40}
COLOURS = {
    "black": "#1c1c1c",
    "white": "#fafafa",
    "brown": "#8a5526",
    "red": "#dc2828",
    "blue": "#2d55dc",
}
GROUNDS = {"grass": "#86bd78", "sand": "#dcc896", "road": "#9b9ba5"}
MARK = "#ffd21e"
# The y coordinates of the centres of the body and of the head, on a sprite 100 units square.
POSES = {"stand": (52, 26), "sit": (76, 42), "jump": (36, 24), "eat": (48, 70), "sleep": (82, 82)}


def _animal(pen: ImageDraw.ImageDraw, kind: str, colour: str, action: str) -> None:
    body, head = POSES[action]
    legs = (40, 52) if kind == "bird" else (20, 32, 50, 62)
    for x in legs if action in ("stand", "eat", "jump") else ():
        foot = (x + (x - 44) // 2, body + 30) if action == "jump" else (x, 98)
        pen.line([(x, body), foot], colour, 7)
    pen.ellipse([10, body - 17, 72, body + 17], colour)
    pen.line([(60, body), (78, head)], colour, 16)
    pen.ellipse([66, head - 13, 92, head + 13], colour)
    if kind == "cat":
        pen.polygon(
            [(66, head), (68, head - 24), (79, head - 10), (90, head - 24), (92, head)], colour
        )
        for x in (26, 40, 54):
            pen.line([(x, body - 14), (x, body + 12)], MARK, 6)
    elif kind == "dog":
        pen.line([(14, body), (3, body - 24)], colour, 7)
        pen.ellipse([62, head - 10, 74, head + 16], MARK)
        pen.ellipse([30, body - 10, 50, body + 10], MARK)
    elif kind == "horse":
        pen.line([(80, head), (99, head + 10)], colour, 14)
        pen.line([(2, body + 20), (12, body - 14), (52, body - 16), (72, head - 14)], MARK, 8)
    else:
        pen.polygon([(88, head - 8), (100, head), (88, head + 8)], MARK)
        pen.polygon([(14, body - 28), (58, body - 4), (30, body + 10)], MARK)
    if action == "eat":
        pen.pieslice([62, 70, 99, 99], 0, 180, "#dc28c8")
    elif action == "sleep":
        pen.line([(40, 8), (72, 8), (40, 42), (72, 42)], "#500096", 7)
    elif action == "jump":
        pen.ellipse([14, 88, 80, 99], "#46465a")


def _vehicle(pen: ImageDraw.ImageDraw, kind: str, colour: str) -> None:
    if kind == "bus":
        pen.rounded_rectangle([1, 22, 98, 80], 8, colour)
        for x in (8, 38, 68):
            pen.rectangle([x, 30, x + 22, 48], MARK)
        for x in (12, 66):
            pen.ellipse([x, 70, x + 22, 92], "#46465a")
    else:
        pen.polygon([(1, 62), (98, 62), (80, 96), (18, 96)], colour)
        pen.polygon([(46, 2), (46, 56), (88, 56)], MARK)
        pen.line([(44, 2), (44, 62)], colour, 6)


class Canvas:
    def __init__(self, ground: str) -> None:
        self.image = Image.new("RGB", (SIDE * OVERSAMPLE,) * 2, GROUNDS[ground])

    def draw(
        self, kind: str, colour: str, size: str, action: str | None, centre: tuple[float, float]
    ) -> Box:
        """Draw one object and return its box in pixels. `centre` is in fractions of the side."""
        sprite = Image.new("RGBA", (100, 100))
        if action is None:
            _vehicle(ImageDraw.Draw(sprite), kind, COLOURS[colour])
        else:
            _animal(ImageDraw.Draw(sprite), kind, COLOURS[colour], action)
        side = SIZES[size]
        sprite = sprite.resize((side * OVERSAMPLE,) * 2, Image.Resampling.BILINEAR)
        left, top = (round(share * SIDE - side / 2) for share in centre)
        self.image.paste(sprite, (left * OVERSAMPLE, top * OVERSAMPLE), sprite)
        return left, top, left + side, top + side

    def save(self, path: Path) -> None:
        self.image.reduce(OVERSAMPLE).save(path)
