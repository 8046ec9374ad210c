"""Chooses the keys of each row, from the user's options, the keys' names and the rows' values."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, Self

from captioning.base.errors import CaptioningError, NeedsOptions, require
from captioning.base.names import is_picture, names_picture
from captioning.datasets.keys import names
from captioning.datasets.keys.errors import UnknownLayout, layout_error
from captioning.datasets.keys.names import FileRole, first_key, plain
from captioning.datasets.keys.nested import flattened, with_conversations_picture
from captioning.datasets.keys.paths import steps, values_at
from captioning.datasets.rows import AS_USUAL, Keys, ReadOptions, Row, is_blank

_MAY_NUMBER_ROWS = ("id", "key", "uid", "index")
_NAMES_IMAGE = re.compile(r"\w*(?:(?:image|img|coco|photo)(?:id|name|file|path)|filename)")
_MAY_NAME_IMAGE = re.compile(
    r"(?:image|img|photo|pic|picture|file|flickr|media|asset|frame)?"
    r"(?:name|id|key|no|num|number|stem|idx|index|hash|uuid)?"
)


@dataclass(frozen=True)
class KeyChooser:
    """Chooses keys for one file. The readers of step 1 also ask it where the records begin."""

    role: FileRole = names.REFERENCES
    options: ReadOptions = AS_USUAL

    def within(self, *lists: str) -> Self:
        """A chooser for the records under one of the `lists`: `data[].caption` becomes `caption`."""

        def shorter(key: str | None) -> str | None:
            first, *rest = steps(key or "") or ("",)
            return ".".join(rest) if rest and first.lower() in lists else key

        image, caption = shorter(self.options.image_key), shorter(self.options.caption_key)
        return replace(self, options=replace(self.options, image_key=image, caption_key=caption))

    def image_keys(self, keys: Iterable[Any]) -> list[Any]:
        given = self.options.image_key
        return [given] if given else names.image_keys(keys, self.role)

    def caption_keys(self, keys: Iterable[Any], place: str) -> list[Any] | None:
        """None if the captions are not found. A question file needs none, and gets an empty list."""
        if self.options.caption_key:
            return [self.options.caption_key]
        return names.caption_keys(keys, place, self.role) or None if self.role.caption_names else []

    def is_caption(self, value: dict[Any, Any], place: str) -> bool:
        """Whether an object such as {"caption": "A dog"} holds a caption under a usual name."""
        is_sentence = names.is_turn(value) or "raw" in map(plain, value)
        return is_sentence or bool(names.caption_keys(value, place, self.role))

    def is_header(self, cells: Sequence[str], place: str) -> bool:
        if not self.options.has_keys:
            return not any(map(names_picture, cells)) and self.by_name(cells, place) is not None
        given = filter(None, (self.options.image_key, self.options.caption_key))
        wanted = {name.lower() for key in given for name in (key, *steps(key)[:1])}
        return len(cells) > 1 and any(cell.lower() in wanted for cell in cells)

    def by_name(self, keys: Iterable[Any], place: str) -> Keys | None:
        """Choose from the keys' names alone. None unless both the image and captions are found."""
        keys = list(keys)
        images = self.image_keys(keys)
        if not images or (captions := self.caption_keys(keys, place)) is None:
            return None
        rejected = [key for key in keys if plain(key) in names.REJECTED]
        split = first_key(keys, names.SPLITS)
        found = Keys(images[0], images[0], captions, split, rejected=rejected, chosen=True)
        if self.role.of_model:  # these aliases keep their spelling, since messages show them
            aliases = [(str(key).strip(), key) for key in images]
            cut, prompt = first_key(keys, names.STOP_REASONS), first_key(keys, names.PROMPTS)
            return replace(found, aliases=aliases, cut=cut, prompt=prompt)
        # Beside a file name, a plain `id` usually numbers the rows, so it is only an alias.
        image_id = None if self.options.image_key else first_key(keys, names.IMAGE_IDS)
        aliases = [(plain(key), key) for key in keys if plain(key) in names.OTHER_IDS]
        return replace(found, id=image_id or found.file, aliases=aliases)

    def error(
        self, records: Iterable[object], fault: str, missing: str = "", image_is_known: bool = False
    ) -> UnknownLayout:
        return layout_error(records, fault, self.role, self.options, missing, image_is_known)

    def require_given_keys(self, records: Sequence[object], place: str) -> None:
        """Raise `MissingKey` if no record has a key that the user gave."""
        for key in filter(None, (self.options.caption_key, self.options.image_key)):
            if not any(values_at(record, key) for record in records):
                raise self.error(records, f"{place} has no key {key}", key)


def _with_given_keys(row: Row, chooser: KeyChooser) -> Iterator[dict[str, list[object]]]:
    """Resolve the user's image and caption keys in a row.

    If both paths enter one list, as `regions[].image_id` and `regions[].phrase` do, each item of
    that list names its own image and gives a result of its own.
    """
    image, caption = chooser.options.image_key, chooser.options.caption_key
    both = zip(steps(image or "")[:-1], steps(caption or "")[:-1], strict=False)
    shared = [step for step, _ in takewhile(lambda pair: pair[0] == pair[1], both)]
    for item in values_at(row.values, ".".join(shared)) if shared else [row.values]:
        found = {
            key: values_at(item, ".".join(steps(key)[len(shared) :]) if shared else key)
            for key in filter(None, (image, caption))
        }
        if image:
            require(found[image], f"{row.place} has no {image}")
            first, *others = found[image]
            found[image] = [first, *(name for name in others if name != first)]
        yield found


def _flat_rows(rows: Sequence[Row], chooser: KeyChooser) -> Iterator[Row]:
    """The rows, with every value that may be chosen under a top-level key."""
    options = chooser.options
    for row in rows:
        values = with_conversations_picture(row.values)
        if chooser.role.of_model:
            values = flattened(values, row.place, find_text=not options.caption_key)
        if options.has_keys:
            yield from (replace(row, values=values | own) for own in _with_given_keys(row, chooser))
        else:
            yield row if values is row.values else replace(row, values=values)


def _with_all_image_keys(keys: Keys, values: dict[Any, Any]) -> Keys:
    """In results, any key that holds a picture's name is an alias, whatever the key is called."""
    known = {*keys.captions, keys.prompt, *(key for _, key in keys.aliases)}
    more = [
        (str(key).strip(), key)
        for key, value in values.items()
        if key not in known
        if _NAMES_IMAGE.fullmatch(plain(key)) or (isinstance(value, str) and names_picture(value))
    ]
    return replace(keys, aliases=[*keys.aliases, *more])


def _checked_by_values(keys: Keys, rows: Sequence[Row]) -> Keys:
    """An `id` may number the captions and not the images. Prefer a key that holds file names."""

    def column(key: object) -> list[str]:
        return ["" if is_blank(row.values[key]) else str(row.values[key]).strip() for row in rows]

    chosen = column(keys.file)
    if any(map(is_picture, chosen)):
        return keys
    numbers_rows = plain(keys.file) in _MAY_NUMBER_ROWS and len(set(chosen)) == len(chosen)
    pictures, rivals = {}, []
    for key, value in rows[0].values.items():
        if key in (keys.file, keys.split, *keys.captions) or not isinstance(value, str | int):
            continue
        cells = column(key)
        repeats = numbers_rows and all(cells) and len(set(cells)) < len(cells)
        if all(map(is_picture, cells)) and (repeats or "://" not in cells[0]):
            pictures[key] = len(set(cells))
        elif repeats and plain(key) and _MAY_NAME_IMAGE.fullmatch(plain(key)):
            rivals.append(key)
    if len(set(pictures.values())) == 1:
        file = next(iter(pictures))
        return replace(keys, file=file, id=keys.id if plain(keys.id) in names.IMAGE_IDS else file)
    if pictures or rivals:
        both = [str(key).strip() for key in pictures or [keys.file, *rivals]]
        raise NeedsOptions(
            f"{rows[0].place}: both {' and '.join(both)} could name the image, and they give "
            "different numbers of images",
            ["--image-key", both[-1]],
            "Name the right key, as in",
        )
    return keys


def _choose(given: Sequence[Row], chooser: KeyChooser) -> list[Row]:
    records = [row.values for row in given]
    chooser.require_given_keys(records, given[0].place)
    rows, groups = list(_flat_rows(given, chooser)), defaultdict(list)
    for row in rows:  # the rows of a JSON file need not all have the same keys
        groups[row.split, *row.values].append(row)
    conversations = {}  # for each group of conversations: whether only `id` names the picture
    for group in groups.values():
        place, values = group[0].place, group[0].values
        if (keys := chooser.by_name(values, place)) is None:
            fault = (
                f"{place}: expected keys for an image and a caption, such as image_id and caption"
            )
            if group[0] is rows[0]:
                raise chooser.error(records, fault)
            raise CaptioningError(f"{fault}, and it has {', '.join(map(str, values)):.80}")
        if not chooser.options.image_key:
            of_model = chooser.role.of_model  # then the references settle which key is right
            keys = (
                _with_all_image_keys(keys, values) if of_model else _checked_by_values(keys, group)
            )
        if keys.captions and plain(keys.captions[0]) in names.CONVERSATIONS:
            conversations[place] = plain(keys.file) == "id"
        for row in group:
            row.keys = keys
    for place, has_only_id in conversations.items():
        require(
            not has_only_id or all(conversations.values()),
            f"{place}: this conversation names no picture, but the other conversations do",
        )
    return rows


def choose_keys(rows: Iterable[Row], chooser: KeyChooser) -> Iterator[Row]:
    """Give each row its `keys`. A row whose layout already fixes them is passed on unchanged."""
    waiting = []
    for row in rows:
        if row.keys:
            yield row
        elif isinstance(row.values, dict):
            waiting.append(row)
        else:
            raise CaptioningError(f"{row.place}: expected an object, not {row.values!r:.60}")
    if waiting:
        yield from _choose(waiting, chooser)
