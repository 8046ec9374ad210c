"""The lists of words that the rule needs. Nouns and verbs are lemmas."""

from captioning.language.lexicon import ANIMATE, COLOURS, NUMBERS


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Nouns

MALE = _set(
    "boy brother cowboy dad dude father gentleman grandfather groom guy husband male man son"
)
FEMALE = _set(
    "bride cowgirl daughter female girl grandmother lady mom mother nun sister wife woman"
)
ANIMALS = _set(
    "animal antelope ape beagle bear bee bird boxer bronco buffalo bull bulldog bunny butterfly calf "
    "camel canine cat cattle cheetah chick chihuahua cockatoo collie colt corgi cow creature crow "
    "cub dachshund dalmatian deer doberman dog doggie doggy dolphin donkey dove duck duckling eagle "
    "egret elephant falcon feline finch flamingo foal fowl fox frog gazelle giraffe goat goose "
    "gorilla greyhound gull hawk hen heron horse hound husky kitten kitty lab labrador lamb lion "
    "llama macaw mallard mare monkey mule mutt ostrich owl ox panda parakeet parrot peacock pelican "
    "penguin pet pig pigeon pitbull pony poodle pug pup puppy rabbit ram raven retriever rhino robin "
    "rooster rottweiler schnauzer seagull sheep sheepdog shepherd spaniel sparrow squirrel stallion "
    "swan tabby terrier tiger turtle vulture whippet wolf woodpecker zebra"
)
PEOPLE = (ANIMATE - ANIMALS) | MALE | FEMALE
PEOPLE |= _set(
    "audience baker bystander catcher cheerleader clown coach cop couple customer diver doctor "
    "firefighter folk friend goalie golfer individual instructor jockey jogger juggler member "
    "musician onlooker opponent owner parent passenger patron pedestrian photographer pilot "
    "protester referee sailor shopper singer spectator teacher team teammate trainer umpire vendor "
    "waiter wrestler youth"
)
PERSON_ENDINGS = ("man", "boy", "girl", "person", "boarder", "surfer", "ist")
VEHICLES = _set(
    "aircraft airliner airplane balloon biplane boat bus car engine ferry helicopter jeep jet "
    "jetliner kite plane sailboat ship suv taxi tractor train tram trolley truck van vehicle"
)
WORN = _set(
    "apron attire backpack bandanna beanie beard bikini black blouse boot cap clothes clothing coat "
    "collar costume dress dreadlock eye face garb gear glasses glove goggles gown hair "
    "harness hat headphone helmet hood hoodie jacket jeans jersey leash mask mohawk mouth "
    "mustache muzzle necklace outfit overalls pajamas pants robe sandal scarf "
    "shirt shoe shorts skirt sock suit sunglasses sweater sweatshirt swimsuit tattoo "
    "tie top trunk tshirt tutu tuxedo uniform vest wetsuit wig"
)
ALWAYS_PLURAL = _set(
    "cattle clothes folks glasses goggles jeans overalls pajamas pants people police shorts sunglasses"
)
EITHER_NUMBER = _set("sheep deer couple family team crowd group")
# Nouns that look like participles.
NOT_PARTICIPLES = _set(
    "awning bedding building ceiling clearing clothing duckling evening fencing flooring frosting "
    "icing landing lettering lighting living marking morning netting opening outing padding parking "
    "piercing railing scaffolding seating setting siding topping wedding"
)
# In "a bedroom with a picture hanging on the wall", the place does nothing.
PLACES = _set(
    "airport area bathroom beach bedroom city field harbor highway intersection kitchen market "
    "office park restaurant road room runway shop sidewalk station store street yard"
)
# Furniture stands on a floor, and never on a plate or on a table.
FURNITURE = _set(
    "bed bench cabinet chair couch counter countertop desk dresser fridge nightstand oven "
    "refrigerator shelf sofa stove table"
)
DISHES = _set("basket board bowl box cup dish jar napkin pan plate platter pot rack tray vase")
# These join like adjectives: "a wood and metal bench" is one bench.
STUFFS = _set(
    "bacon beef brick broccoli cement cheese chicken chocolate chrome concrete cream egg ginger "
    "glass ham iron leather marble meat metal mushroom onion pepperoni plastic sausage spinach "
    "steel stone strawberry tile tomato vanilla vegetable wicker wood"
)
# "The animal" may be a dog that was named before.
KINDS = {
    **dict.fromkeys(("animal", "creature", "pet"), ANIMALS),
    **dict.fromkeys(PEOPLE - MALE - FEMALE, PEOPLE),
    **dict.fromkeys(("child", "kid", "toddler", "baby"), _set("boy girl")),
    "vehicle": VEHICLES,
}
# In "a group of women", it is the women who act.
GROUPS = _set(
    "assortment breed bunch class cluster collection couple crowd dozen family fleet flock gaggle "
    "gathering group handful herd kind line litter lot number pack pair piece pile row series set "
    "slice sort stack team trio type variety"
)
PORTIONS = _set("pair piece set slice")  # "a black piece of luggage" is black luggage
PICTURES = _set(
    "close-up closeup collage image photo photograph picture portrait scene shot snapshot view"
)
# What speaks of the picture, and is never what "it" stands for.
FRAMES = PICTURES | _set(
    "action activity appearance breed caption description detail focus pose posture subject"
)
SETTINGS = FRAMES | _set("background foreground setting")  # these "show" and "feature" things
# A colour of these is their owner's, and so is a size of the next.
COATS = _set(
    "body coat color coloration coloring colour colouring exterior feather fur hair paint pelt plumage"
)
BUILDS = _set("build size stature")

# Adjectives

COAT_COLOURS = COLOURS | _set("brindle calico chestnut cream ginger")
SHADES = _set("bright dark deep light pale navy neon royal")
# "Black-furred" is black, and "black-eyed" is not.
COATED = _set(
    "bodied coated colored coloured fashioned feathered furred haired hued looking painted sized"
)
PARTED = _set(
    "beaked bearded bellied billed breasted capped cheeked chested collared eared eyed faced footed "
    "flowered framed handed headed horned legged necked nosed rimmed roofed shirted skinned sleeved tailed "
    "tipped topped wheeled winged"
)
PARTS = _set("hair horn neck sleeve tail")  # "a long sleeve shirt" is not long

LIKENESSES = _set("colored coloured shaped themed")  # "a duck shaped boat" is no duck
AFTER_NOUNS = _set("covered drawn filled lined")  # "a snow covered hill"

# Verbs

# Common in captions, and often mistaken for nouns by a tagger.
ACTIONS = _set(
    "bite carry catch chase chew climb dance dive drink eat fly gather graze grin hang hike hold hop "
    "hug jump kick kiss laugh lay lean leap lick lie look nap perch play pose pull push race reach "
    "rest ride run sit skate sleep slide smile splash stand stare stroll surf swim swing talk throw "
    "wait walk watch wear"
)
OFTEN_NOUNS = _set("drink jump race ride slide stand swing walk")  # "on an amusement ride"
# "A man wind surfing" surfs.
SPORT_KINDS = _set("bike body horseback ice jet kite mountain rock roller snow water wind")
SPORTS = _set("biking blading boarding climbing riding skating skiing surfing")
OWN_PARTICIPLES = _set("cut hit put set shut split spread")
# What a thing can do, as well as a person.
MOVES = _set(
    "approach come cross drive fall float fly go head land move pass ride roll sail soar travel"
)
RESTS = _set("hang lay lean lie rest sit stand stick")
ONLY_THINGS = _set(
    "advertise bloom burn contain cover crash dangle depict flow glow grow line overhang overlook "
    "protrude say shine surround"
)
ONLY_PEOPLE = _set("hold carry laugh ride smile talk wave wear")  # of a rider and a horse
DRESSING = _set("clad clothe dress wear")
POSTURES = _set("crouch lay lie perch seat sit sprawl stand")  # "is seated" is not done to someone
INTRANSITIVE = POSTURES | _set("come fall fly go graze hop jump laugh leap run sleep smile walk")
SHOWING = _set("capture contain depict detect feature find include notice portray see show spot")
WATCHING = _set("help let look make observe see watch")
LINKING = _set("appear be become color colour look paint remain seem")
# These tell of no action: copulas, and what a text says of its own evidence.
NOT_ACTIONS = _set(
    "appear be become depict feature have include indicate remain resemble seem suggest"
)
UNDER_WAY = _set("appear begin continue look manage seem start")  # "begins to run" runs
PARTICLES = _set("around away back down in off on out over up")  # "lie down"
PRESENT = _set("appear depict here present see show there visible")

# Function words

PRONOUNS = {
    **dict.fromkeys(("it", "its"), "it"),
    **dict.fromkeys(("he", "him", "his"), "he"),
    **dict.fromkeys(("she", "her"), "she"),
    **dict.fromkeys(("they", "them", "their"), "they"),
}
OWNING = _set("her his its their 's")
SINGULAR = _set("a an another each one this")
# Without a noun, these stand for more of what was named before.
STAND_INS = _set("all another both each one other others second some third") | set(NUMBERS)
DENIERS = _set("neither no none nor not never nobody without")
SUPPOSERS = _set("if unless whether")
FUNCTION_WORDS = {
    word: tag
    for tag, words in {
        "DET": STAND_INS
        | SINGULAR
        | _set(
            "any every few her his its many more most multiple my no none numerous our same "
            "several the their these those various your"
        ),
        "PRON": _set("he him i it me she them they us we you himself herself itself themselves"),
        "NOUN": _set("anything everyone nobody nothing somebody someone something"),
        "BE": _set("am are be been being is re was were"),
        "AND": _set("& / and but nor or then"),
        "COMMA": _set(", ( ) - – —"),
        "SUB": SUPPOSERS | _set("although as because though until when where whereas while whilst"),
        "REL": _set("that which who whom whose"),
        "NOT": _set("neither never not"),
        "POSS": _set("'s"),
        "ADV": _set("alone also away here just likely possibly together there very"),
        "PREP": _set(
            "about above across after against along alongside amid among around at atop before behind "
            "below beneath beside between by down during for from in including inside into like near "
            "of off on onto out outside over past through to toward towards under underneath up "
            "upon with without"
        ),
    }.items()
    for word in words
}
# Several words that act as one: its text and its tag.
IDIOMS = {
    ("all", "black"): ("black", "ADJ"),
    ("all", "white"): ("white", "ADJ"),
    ("along", "with"): ("with", "PREP"),
    ("as", "if"): ("if", "SUB"),
    ("as", "though"): ("if", "SUB"),
    ("as", "well", "as"): ("and", "AND"),
    ("close", "to"): ("near", "PREP"),
    ("close", "up", "of"): ("closeup", "ADV"),
    ("cut", "in", "half"): ("cut-in-half", "ADV"),
    ("double", "decker"): ("double-decker", "NOUN"),
    ("each", "other"): ("themselves", "PRON"),
    ("in", "front", "of"): ("near", "PREP"),
    ("instead", "of"): ("without", "PREP"),
    ("next", "to"): ("near", "PREP"),
    ("no", "longer"): ("not", "NOT"),
    ("no", "one"): ("nobody", "NOUN"),
    ("not", "far"): ("nearby", "ADV"),
    ("not", "just"): ("also", "ADV"),
    ("not", "only"): ("also", "ADV"),
    ("on", "the", "back", "of"): ("on", "PREP"),
    ("on", "top", "of"): ("on", "PREP"),
    ("one", "another"): ("themselves", "PRON"),
    ("rather", "than"): ("without", "PREP"),
    ("side", "by", "side"): ("together", "ADV"),
    ("skate", "boarding"): ("skateboarding", "ING"),
    ("snow", "boarding"): ("snowboarding", "ING"),
    ("teddy", "bear"): ("teddy", "NOUN"),
    ("teddy", "bears"): ("teddies", "NOUN"),
    ("such", "as"): ("like", "PREP"),
    ("white", "water"): ("white-water", "NOUN"),
    ("year", "old"): ("year-old", "ADJ"),
}
# Compounds that are not a kind of their last part: a hot dog is no dog.
IDIOMS |= {
    (first, last + ending): (f"{first}-{last}{ending}", "NOUN")
    for last, firsts in {
        "dog": "cheese chili chilli corn hot prairie",
        "horse": "pommel saw sea",
        "lion": "sea",
        "man": "gingerbread snow spider",
    }.items()
    for first in firsts.split()
    for ending in ("", "s")
}


def is_person(lemma: str) -> bool:
    return lemma in PEOPLE or (len(lemma) > 5 and lemma.endswith(PERSON_ENDINGS))


def is_alive(lemma: str) -> bool:
    return lemma in ANIMALS or is_person(lemma) or lemma.endswith("bird")
