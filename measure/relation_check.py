"""Check the matching of relations against model-labelled captions. docs/matching.md has the method.

python -m measure.relation_check DATA score ROUND [--errors]
python -m measure.relation_check DATA draw ROUND    # prints new captions to label

Each line of `matcher_labels/relations_ROUND.tsv` has a caption's id, the relation for which it was
drawn, and what the caption says: `yes`, `no`, `reversed` (the nouns change places) or `both`.
"""

import random
from collections import Counter
from itertools import cycle
from typing import NamedTuple

from captioning.benchmark.concepts import Concepts, word_set
from captioning.benchmark.matching import Matcher
from captioning.language.cache import CachedParser
from captioning.language.parsers import ParseConfig
from measure.matcher_check import LABELS, parse_arguments, read_captions

DRAWN = 200
# The rule was developed on other captions of these relations.
DEVELOPED_ON = """
    bird_in_water boy_on_skateboard car_on_street cat_on_bed cat_under_table child_eat_pizza
    clock_on_building cow_in_field dog_catch_frisbee dog_chase_ball dog_in_water dog_jump_over_fence
    flower_in_vase horse_pull_carriage laptop_on_desk man_hold_child man_in_shirt man_next_to_woman
    man_on_bench man_ride_horse man_throw_frisbee man_wear_hat mirror_above_sink
    person_in_front_of_building pizza_on_plate plate_on_table tree_behind_giraffe
    woman_hold_umbrella woman_sit_on_couch woman_with_dog
    banana_in_bowl bird_on_rock boat_on_beach book_on_shelf boy_hit_ball bus_near_building
    cake_on_table cat_in_suitcase cat_look_at_television child_on_horse child_play_with_dog
    cow_eat_grass dog_hold_stick dog_in_car dog_on_couch dog_run_through_snow dog_wear_collar
    elephant_near_tree girl_in_dress girl_on_swing man_at_table man_behind_woman man_carry_surfboard
    man_on_motorcycle man_with_beard person_feed_giraffe person_fly_kite person_under_umbrella
    person_watch_man plane_over_water sign_on_pole toilet_next_to_sink train_on_bridge
    truck_pull_boat woman_cut_cake woman_in_kitchen woman_ride_bicycle woman_talk_on_phone
    woman_wear_jacket zebra_behind_fence
""".split()
OTHERS = """
    bear_in_water bed_next_to_window bird_fly_over_water boat_near_dock boy_in_pool boy_swing_bat
    broccoli_on_plate cat_on_laptop cat_sleep_on_chair child_hold_kite child_on_bed dog_bite_dog
    dog_next_to_man dog_under_table girl_brush_hair horse_behind_fence horse_on_beach
    lamp_on_table man_drive_truck man_eat_sandwich man_in_boat man_kiss_woman man_play_guitar
    man_with_backpack person_climb_rock pizza_in_oven sheep_on_hill truck_in_front_of_building
    woman_on_bench woman_use_laptop
""".split()
SAID = {"yes": (True, False), "no": (False, False), "reversed": (False, True), "both": (True, True)}

type Outcomes = Counter[tuple[bool, bool]]  # by the label, then by the matcher's answer


class Label(NamedTuple):
    caption: str  # its id
    relation: str
    said: str  # a key of SAID


def read_labels(number: int) -> list[Label]:
    lines = (LABELS / f"relations_{number}.tsv").read_text().splitlines()
    return [Label(*line.split("\t")) for line in lines]


def reverse(name: str) -> str:
    subject, *predicate, thing = name.split("_")
    return "_".join([thing, *predicate, subject])


def draw(captions: dict[str, str], number: int) -> None:
    """Print people's captions that have all three words of a relation, for each relation in turn."""
    used = {captions[label.caption] for n in range(1, number) for label in read_labels(n)}
    names = [name for name in captions if name.startswith(("coco", "flickr8k"))]
    rng, concepts = random.Random(number), Concepts()
    words = {name: word_set(captions[name]) for name in rng.sample(names, len(names))}
    relations, drawn = concepts.pairs(sorted(DEVELOPED_ON + OTHERS)), 0
    for relation in cycle(rng.sample(relations, len(relations))):
        fresh = (
            n for n, own in words.items() if relation.may_be_in(own) and captions[n] not in used
        )
        if name := next(fresh, None):
            used.add(captions[name])
            print(name, relation.name, " ".join(captions[name].split()), sep="\t")
            if (drawn := drawn + 1) == DRAWN:
                return


def score(captions: dict[str, str], number: int, errors: bool = False) -> dict[str, Outcomes]:
    """Ask each caption for its relation and for the reverse, and count the outcomes."""
    labels, parser, concepts = read_labels(number), CachedParser(ParseConfig()), Concepts()
    counts: dict[str, Outcomes] = {key: Counter() for key in ("developed on", "others", "all")}
    for label in labels:
        text = captions[label.caption]
        names = dict.fromkeys([label.relation, reverse(label.relation)])  # one, for dog_bite_dog
        hits = Matcher(concepts.pairs(names), parser)([[text]])[0] > 0
        for name, said, hit in zip(names, SAID[label.said], hits.tolist(), strict=False):
            counts["developed on" if label.relation in DEVELOPED_ON else "others"][said, hit] += 1
            counts["all"][said, hit] += 1
            if errors and said != hit:
                print(f"{'missed' if said else 'wrong'} {name}: {text!r}")
    return counts


def precision_and_recall(counts: Outcomes) -> tuple[float, float]:
    right = counts[True, True]
    return right / (right + counts[False, True]), right / (right + counts[True, False])


def main() -> None:
    args = parse_arguments(__doc__)
    captions = read_captions(args.data)
    if args.action == "draw":
        return draw(captions, args.round)
    labels = read_labels(args.round)
    print(f"{len(labels)} captions, {len({label.relation for label in labels})} relations")
    print(f"labels: {dict(Counter(label.said for label in labels))}")
    for key, counts in score(captions, args.round, args.errors).items():
        precision, recall = precision_and_recall(counts)
        print(
            f"{key}: {counts.total()} questions; {counts[True, True]} right, "
            f"{counts[False, True]} wrong, {counts[True, False]} missed; "
            f"precision {precision:.1%}, recall {recall:.1%}"
        )


if __name__ == "__main__":
    main()
