"""The usual names of columns and keys, and the table of which names count in which kind of file.

Names are compared without case or punctuation. In each list, an earlier name wins.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from captioning.base.errors import NeedsOptions
from captioning.base.protocol import CUT

FILES = (
    "filename imagefilename imagefile imagename imagepath imgname imgpath filepath image img file "
    "path photo picture imageurl url"
).split()
IMAGE_IDS = ["cocoid", "imageid"]
IDS = [*IMAGE_IDS, "imgid", "photoid", "id", "name"]
RARE_FILES = "fname imgfile imgfilename imagefilepath imagekey pic images".split()
OTHER_IDS = [*IDS, *RARE_FILES, "key", "questionid", "qid", "sampleid", "uid"]
# In results, these keys always name the image...
OF_IMAGES = ["imageid", *FILES, "cocoid", "imgid", "photoid", *RARE_FILES, "cocourl", "flickrurl"]
# ...and these may only number the rows.
COUNTERS = "outerkey customid questionid id name key qid sampleid uid index idx docid".split()
CONVERSATIONS = "conversations conversation messages dialog dialogue chat".split()
SPLITS = "split partition subset setname".split()
REJECTED = "isprecanned isrejected precanned rejected".split()  # VizWiz's flags
PROMPTS = "prompt question instruction query input".split()
STOP_REASONS = [CUT, "finishreason", "stopreason", "donereason"]

_CAPTION = re.compile(
    r"(?:image|img)?(caption|text|sentence|raw|description|comment|alttext)(?:s|text|str|\d+)?"
)
_CONVERSATION = re.compile(f"({'|'.join(CONVERSATIONS)})")
_REFERENCE = re.compile(
    r"(reference|ref|gt|groundtruth|txt|sentencesraw|annotationscaption|answer)"
    r"(?:caption)?(?:s|\d+)?"
)
_TEXT = "(?:caption|cap|text|answer|sentence|description|output|response|str)"
PREDICTION = re.compile(
    rf"(?:(?:model)?(?:pred|gen|hyp|hypo|hypothes[ie]s|candidate|decoded)|filteredresp|"
    rf"\w*(?:predict|predicted|prediction|generated|generation)|(?:model|system)(?={_TEXT}))"
    rf"s?{_TEXT}?s?\d*"
)
_MODEL_OUTPUT = re.compile(
    rf"{PREDICTION.pattern}|(?!gt|ref|ground|true|gold|human|target|orig|raw|image|img)\w+caption|"
    rf"(?:\w*(?:output|response)|answer|result|completion)s?{_TEXT}?s?\d*"
)


@dataclass(frozen=True)
class FileRole:
    """The purpose for which a file is read, which decides the names and layouts that it may have."""

    image_names: Sequence[str]
    caption_names: Sequence[re.Pattern[str]]  # the first pattern that matches any key is used
    # The file belongs to a model's run, which changes these rules:
    # - A key such as `prediction` goes before `caption_names`, and a row may be an API's reply.
    # - Every key that may name the image is kept, so that the references can check them all.
    # - A number may stand for the image, in a table with no header or as the key of an object.
    # - A caption may be any text, even one that looks like a broken list or has several lines.
    of_model: bool = False
    # The user said that the file holds captions. Otherwise {"0": "cat"} may be a list of classes.
    is_certain: bool = True


REFERENCES = FileRole([*FILES, *OTHER_IDS], [_CAPTION, _CONVERSATION, _REFERENCE])
FOUND_IN_FOLDER = FileRole([*FILES, *IDS], [_CAPTION], is_certain=False)
RESULTS = FileRole([*OF_IMAGES, *COUNTERS], [_CAPTION, _CONVERSATION], of_model=True)
QUESTIONS = FileRole([*OF_IMAGES, *COUNTERS], [], of_model=True)


@lru_cache(1024)
def plain(name: object) -> str:
    """A name in lower case and without punctuation: `File Name` and `file_name` are `filename`."""
    return re.sub(r"[\W_]", "", str(name).lower())


def last_name(key: object) -> str:
    """The last step of a dotted key, made plain: `doc.file_name` gives `filename`."""
    return plain(str(key).rpartition(".")[2])


def first_key(keys: Iterable[Any], names: Iterable[str]) -> Any:
    """The key that has the earliest of the `names`, or None."""
    found = {plain(key): key for key in reversed(list(keys))}
    return next((found[name] for name in names if name in found), None)


def holds_captions(key: str) -> bool:
    return any(pattern.fullmatch(plain(key)) for pattern in (_CAPTION, _REFERENCE, _MODEL_OUTPUT))


def is_turn(value: object) -> bool:
    """Whether a value is one message of a conversation."""
    return isinstance(value, dict) and not {"from", "role", "assistant"}.isdisjoint(
        map(plain, value)
    )


def image_keys(keys: Iterable[Any], role: FileRole) -> list[Any]:
    """The keys that may name the image, with the likeliest first."""
    names = {key: last_name(key) if role.of_model else plain(key) for key in keys}
    known = list(role.image_names)
    if {"answer", "prediction"} <= set(names.values()):  # VLMEvalKit's file, given as references
        known.append("index")
    return sorted(
        (key for key in names if names[key] in known), key=lambda k: known.index(names[k])
    )


def _families(keys: Iterable[Any], pattern: re.Pattern[str]) -> dict[str, list[Any]]:
    """The keys that match, grouped so that `caption_1` and `caption_2` are both under `caption`."""
    found = defaultdict(list)
    for key in keys:
        if match := pattern.fullmatch(plain(key)):
            found[match[1] if pattern.groups else match[0].rstrip("s0123456789")].append(key)
    return found


def _ambiguous(families: dict[str, list[Any]], place: str, content: str) -> NeedsOptions:
    both = [str(keys[0]).strip() for keys in families.values()]
    fault = f"{place}: both {' and '.join(both)} could hold {content}"
    return NeedsOptions(fault, ["--caption-key", both[-1]], "Name the right key, as in")


def _model_outputs(keys: list[Any], place: str) -> dict[str, list[Any]]:
    """The keys that hold a model's captions. A key that may hold the references is never taken."""
    names = set(map(plain, keys))
    captions, outputs = _families(keys, _CAPTION), _families(keys, _MODEL_OUTPUT)
    if {"imageid", "caption"} <= names:  # COCO's results format, where other texts are metadata
        captions = {"caption": [key for key in keys if plain(key) in ("caption", "captions")]}
    if any(map(PREDICTION.fullmatch, outputs)):  # evaluation harnesses call the reference `answer`
        outputs.pop("answer", None)
    # Beside a prediction, `caption` or `text` is often the reference or the prompt.
    if outputs and len(captions) + len(outputs) > 1:
        raise _ambiguous(captions | outputs, place, "the system's captions")
    if "answer" in outputs and {"index", "question"} <= names:
        raise NeedsOptions(
            f"{place}: there is no prediction, and in an evaluation harness's file the answer is "
            "the reference",
            ["--caption-key", str(outputs["answer"][0]).strip()],
            "If the answer is the system's caption, run",
        )
    return outputs or captions


def caption_keys(given: Iterable[Any], place: str, role: FileRole) -> list[Any]:
    """The keys that hold the captions. Two keys that could each be meant are an error."""
    keys = list(given)
    found = _model_outputs(keys, place) if role.of_model else {}
    for pattern in role.caption_names:
        found = found or _families(keys, pattern)
    if len(found) > 1:
        found.pop("answer", None)  # beside references, an answer is a model's
    if len(found) > 1 and "caption" not in found:
        raise _ambiguous(found, place, "the captions")
    family = found.get("caption") or next(iter(found.values()), [])
    ranked = [key for key in family if plain(key) == "captions"]  # includes the best caption
    return ranked if ranked and role.of_model else family
