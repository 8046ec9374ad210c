"""Matches each id in a results file to an image of the references."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from captioning.base.errors import CaptioningError, NeedsOptions, some
from captioning.base.names import bare, folded, image_id, is_picture, names_picture
from captioning.datasets.caption_files import CaptionedImage, unique_ids
from captioning.datasets.keys.names import OF_IMAGES, last_name
from captioning.datasets.rows import parts_named_in
from captioning.evaluation.answers import ResultEntry, naming_keys

log = logging.getLogger(__name__)

ID, FILE = "image id", "file name"


def _parts(name: str) -> set[str]:
    return parts_named_in(name.rpartition("/")[0])


def _agreement(name: str, file: str) -> tuple[int, bool]:
    """How many trailing folders two paths share, and whether their file names are the same."""
    (last, *ours), (other, *theirs) = name.split("/")[::-1], file.split("/")[::-1]
    same = [a == b for a, b in zip(ours, theirs, strict=False)]
    return [*same, False].index(False), last == other


class ReferenceIds:
    """Looks up a reference image by id, by alias, or by file name with or without its folders."""

    def __init__(self, entries: Sequence[CaptionedImage]) -> None:
        self.entries = dict(zip(map(image_id, unique_ids(entries)), entries, strict=True))

    @cached_property
    def _by_naming(self) -> dict[str, dict[str, list[tuple[str, str]]]]:
        """For each way to name an image, maps a name without folders to its full names and images."""
        found: dict[str, dict[str, list[tuple[str, str]]]] = defaultdict(lambda: defaultdict(list))
        for key, entry in self.entries.items():
            own = [(ID, entry.id)] if entry.id != entry.file else []
            for way, name in (*own, (FILE, entry.file), *entry.aliases):
                found[FILE if is_picture(name) else way][bare(name)].append((folded(name), key))
        return found

    def _read(self, way: str, name: str) -> set[str]:
        found = self._by_naming.get(way, {}).get(bare(name), [])
        ours = _parts(name)
        found = [(f, key) for f, key in found if not ours or not _parts(f) or ours & _parts(f)]
        best = max((_agreement(name, file) for file, _ in found), default=None)
        return {key for file, key in found if _agreement(name, file) == best}

    def _meant(self, name: str, key: str) -> set[str]:
        """The images that a value under `key` may mean."""
        if (column := last_name(key)) in self._by_naming and not names_picture(name):
            return self._read(column, name)
        ways = [FILE] if is_picture(name) and self._read(FILE, name) else list(self._by_naming)
        return set().union(*(self._read(way, name) for way in ways))

    def has_image_of(self, answer: ResultEntry) -> bool:
        keys = naming_keys(answer.names) or list(answer.names)[:1]
        names = ((image_id(answer.names[key]), key) for key in keys)
        return any(name in self.entries or self._meant(name, key) for name, key in names)

    def images_of(self, answers: Sequence[ResultEntry], source: str) -> list[str]:
        """Each entry's image, by the first key that fits the whole file. Other keys must agree."""
        first = answers[0].names
        keys, faults = naming_keys(first) or list(first)[:1], []
        for key in keys:
            # Entries that were joined from two files may call their ids differently.
            names = [image_id(a.names.get(key) or next(iter(a.names.values()))) for a in answers]
            try:
                found = self.match(dict.fromkeys(names), source, last_name(key))
            except CaptioningError as error:
                faults.append(error)
                continue
            images = [found[name] for name in names]
            # If a file name fits and an earlier id does not, that id only numbers the rows.
            passed = [k for k in keys[: keys.index(key)] if not names_picture(first[k])]
            if passed:
                log.warning(
                    "%s: its images go by %s, since %s does not fit", source, key, passed[0]
                )
            for other in keys:
                if other != key and other not in passed:
                    self._require_agreement(answers, images, key, other)
            return images
        if others := [
            key for key in first if key not in keys and image_id(first[key]) in self.entries
        ]:
            raise NeedsOptions(
                str(faults[0]), ["--image-key", others[0]], f"If {others[0]} names the image"
            )
        raise faults[0]

    def _require_agreement(
        self, answers: Sequence[ResultEntry], images: Sequence[str], key: str, other: str
    ) -> None:
        column = last_name(other)
        if column == "imgid" and not any(
            way == column for way, _ in self.entries[images[0]].aliases
        ):
            return  # a number that the references do not have
        for answer, image in zip(answers, images, strict=True):
            name, entry = answer.names.get(other), self.entries[image]
            if name is None or name in (entry.file, entry.id):
                continue
            if bare(name) == bare(entry.file) and not ("/" in folded(name) and "/" in entry.file):
                continue
            meant = self._meant(image_id(name), other)
            is_file = column in OF_IMAGES and is_picture(name) and "://" not in name + entry.file
            if image not in meant and (meant or (is_file and is_picture(entry.file))):
                raise NeedsOptions(
                    f"{answer.place}: its keys disagree on the image. By {key} it is "
                    f"{self._shown([image])} of the references, and by {other} it is "
                    f"{self._shown(sorted(meant)) or f'{name}, which they lack'}",
                    ["--image-key", other if meant else key],
                    "Name the key that is right, as in",
                )

    def _shown(self, keys: Iterable[str]) -> str:
        def one(entry: CaptionedImage) -> str:
            names = [entry.file, *(f"{way} {name}" for way, name in entry.aliases[:2])]
            others = [name for name in names if name.rpartition(" ")[2] != entry.id]
            return entry.id + (f" ({', '.join(others)})" if others else "")

        return some((one(self.entries[key]) for key in keys), 3)

    def match(self, names: Collection[str], source: str, column: str = "") -> dict[str, str]:
        """Map the `names` in one `column` of `source` to images. One way of naming must fit all."""
        exact = all(name in self.entries for name in names)
        if exact and column != "imgid" and not any(e.aliases for e in self.entries.values()):
            return {name: name for name in names}
        ways = list(self._by_naming)
        if any(is_picture(name) and self._read(FILE, name) for name in names):
            ways = [FILE]  # then 1.jpg is that file, and not the image whose id is 1
        elif any(map(is_picture, names)):
            ways = [way for way in ways if way != "imgid"]
        read = {way: {name: self._read(way, name) for name in names} for way in ways}
        fitting = {
            way: {name: min(keys) for name, keys in found.items()}
            for way, found in read.items()
            if all(len(keys) == 1 for keys in found.values())
            if len(set().union(*found.values())) == len(names)
        }
        if column == "imgid" and column in fitting:
            return fitting[column]
        if exact:  # COCO's own tools read the ids this way
            if any(name != key for name, key in fitting.get("imgid", {}).items()):
                log.warning(
                    "%s: its ids are read as the references' ids, but fit `imgid` too", source
                )
            return {name: name for name in names}
        if fitting:
            (way, first), *others = fitting.items()
            for other, second in others:
                if odd := next((name for name in names if first[name] != second[name]), None):
                    raise CaptioningError(
                        f"{source}: its ids ({some(names, 3)}) fit the references both by {way} and "
                        f"by {other}, so {odd} is {self._shown([first[odd]])} or "
                        f"{self._shown([second[odd]])}: give the pictures' file names as ids"
                    )
            if not fitting.keys() & {ID, FILE}:
                log.warning("%s: its ids are read as the references' `%s`", source, way)
            return first
        raise CaptioningError(f"{source}: {self._misfit(read.values())}")

    def _misfit(self, readings: Iterable[dict[str, set[str]]]) -> str:
        found = max(readings, key=lambda each: sum(map(bool, each.values())))
        if unknown := [name for name, keys in found.items() if not keys]:
            return (
                f"the references have no caption for {len(unknown)} of its images: {some(unknown)}. "
                f"Theirs are {self._shown(list(self.entries)[:3])} and so on"
            )
        first: dict[str, str] = {}
        for name, keys in found.items():
            if len(keys) > 1:
                return f"{name} could be {self._shown(sorted(keys))} of the references: give its folder"
            if (earlier := first.setdefault(min(keys), name)) != name:
                break
        return f"{earlier} and {name} are both the references' {self._shown(keys)}"
