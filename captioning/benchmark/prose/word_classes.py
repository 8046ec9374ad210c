"""The classes of words that the default matching rule uses. Nouns and verbs are listed as lemmas."""

from captioning.language.lexicon import ANIMATE, COLOURS, COMMON_ANIMALS, NUMBERS, word_list

# Nouns

MALE = word_list(
    "boy brother cowboy dad dude father gentleman grandfather groom guy husband male man son"
)
FEMALE = word_list(
    "bride cowgirl daughter female girl grandmother lady mom mother nun sister wife woman"
)
ANIMALS = COMMON_ANIMALS | word_list(
    "antelope ape beagle bee boxer bronco buffalo bulldog bunny butterfly camel canine cattle "
    "cheetah chick chihuahua cockatoo collie colt corgi creature crow cub dachshund dalmatian "
    "doberman doggie doggy dolphin donkey dove duckling egret falcon feline finch flamingo foal "
    "fowl fox frog gazelle gorilla hawk hen heron hound husky labrador lion llama macaw mallard "
    "mare mule mutt ostrich ox panda parakeet peacock pelican penguin pet pig pitbull pug rabbit "
    "ram raven rhino robin rooster rottweiler schnauzer sheepdog shepherd spaniel sparrow "
    "squirrel stallion tabby tiger turtle vulture whippet wolf woodpecker"
)
PEOPLE = (ANIMATE - ANIMALS) | MALE | FEMALE
PEOPLE |= word_list(
    "audience baker bystander catcher cheerleader clown coach cop couple customer diver doctor "
    "firefighter folk friend goalie golfer individual instructor jockey jogger juggler member "
    "musician onlooker opponent owner parent passenger patron pedestrian photographer pilot "
    "protester referee sailor shopper singer spectator teacher team teammate trainer umpire vendor "
    "waiter wrestler youth"
)
PERSON_ENDINGS = ("man", "boy", "girl", "person", "boarder", "surfer", "ist")
VEHICLES = word_list(
    "aircraft airliner airplane balloon biplane boat bus car engine ferry helicopter jeep jet "
    "jetliner kite plane sailboat ship suv taxi tractor train tram trolley truck van vehicle"
)
WORN = word_list(
    "apron attire backpack bandanna beanie beard bikini black blouse boot cap clothes clothing coat "
    "collar costume dress dreadlock eye face garb gear glasses glove goggles gown hair "
    "harness hat headphone helmet hood hoodie jacket jeans jersey leash mask mohawk mouth "
    "mustache muzzle necklace outfit overalls pajamas pants robe sandal scarf "
    "shirt shoe shorts skirt sock suit sunglasses sweater sweatshirt swimsuit tattoo "
    "tie top trunk tshirt tutu tuxedo uniform vest wetsuit wig"
)
ALWAYS_PLURAL = word_list(
    "cattle clothes folks glasses goggles jeans overalls pajamas pants people police shorts sunglasses"
)
EITHER_NUMBER = word_list("sheep deer couple family team crowd group")
# Nouns that look like participles.
NOT_PARTICIPLES = word_list(
    "awning bedding building ceiling clearing clothing duckling evening fencing flooring frosting "
    "icing landing lettering lighting living marking morning netting opening outing padding parking "
    "piercing railing scaffolding seating setting siding topping wedding"
)
# Places, which are not a participle's subject: in "a bedroom with a picture hanging on the wall",
# the bedroom does not hang.
PLACES = word_list(
    "airport area bathroom beach bedroom city field harbor highway intersection kitchen market "
    "office park restaurant road room runway shop sidewalk station store street yard"
)
# Furniture. It can stand on a floor, but is not the subject of "sitting on a plate" or "on a
# table".
FURNITURE = word_list(
    "bed bench cabinet chair couch counter countertop desk dresser fridge nightstand oven "
    "refrigerator shelf sofa stove table"
)
DISHES = word_list("basket board bowl box cup dish jar napkin pan plate platter pot rack tray vase")
# These join like adjectives: "a wood and metal bench" is one bench.
STUFFS = word_list(
    "bacon beef brick broccoli cement cheese chicken chocolate chrome concrete cream egg ginger "
    "glass ham iron leather marble meat metal mushroom onion pepperoni plastic sausage spinach "
    "steel stone strawberry tile tomato vanilla vegetable wicker wood"
)
# General nouns that can refer back: "the animal" may be a dog that was named before.
KINDS = {
    **dict.fromkeys(("animal", "creature", "pet"), ANIMALS),
    **dict.fromkeys(PEOPLE - MALE - FEMALE, PEOPLE),
    **dict.fromkeys(("child", "kid", "toddler", "baby"), word_list("boy girl")),
    "vehicle": VEHICLES,
}
# Group nouns, which pass their verb on: in "a group of women", the women are the subject.
GROUPS = word_list(
    "assortment breed bunch class cluster collection couple crowd dozen family fleet flock gaggle "
    "gathering group handful herd kind line litter lot number pack pair piece pile row series set "
    "slice sort stack team trio type variety"
)
PORTIONS = word_list("pair piece set slice")  # "a black piece of luggage" is black luggage
PICTURES = word_list(
    "close-up closeup collage image photo photograph picture portrait scene shot snapshot view"
)
# Nouns about the picture itself, to which "it" never refers.
FRAMES = PICTURES | word_list(
    "action activity appearance breed caption description detail focus pose posture subject"
)
SETTINGS = FRAMES | word_list("background foreground setting")  # these "show" and "feature" things
# The colour of a noun in COATS, and the size of a noun in BUILDS, also describe the noun's owner.
COATS = word_list(
    "body coat color coloration coloring colour colouring exterior feather fur hair paint pelt plumage"
)
BUILDS = word_list("build size stature")

# Adjectives

COAT_COLOURS = COLOURS | word_list("brindle calico chestnut cream ginger")
SHADES = word_list("bright dark deep light pale navy neon royal")
# "Black-furred" is black, and "black-eyed" is not.
COATED = word_list(
    "bodied coated colored coloured fashioned feathered furred haired hued looking painted sized"
)
PARTED = word_list(
    "beaked bearded bellied billed breasted capped cheeked chested collared eared eyed faced footed "
    "flowered framed handed headed horned legged necked nosed rimmed roofed shirted skinned sleeved tailed "
    "tipped topped wheeled winged"
)
PARTS = word_list("hair horn neck sleeve tail")  # "a long sleeve shirt" is not long

LIKENESSES = word_list("colored coloured shaped themed")  # "a duck shaped boat" is no duck
AFTER_NOUNS = word_list("covered drawn filled lined")  # "a snow covered hill"

# Verbs

# Common in captions, and often mistaken for nouns by a tagger.
ACTIONS = word_list(
    "bite carry catch chase chew climb dance dive drink eat fly gather graze grin hang hike hold hop "
    "hug jump kick kiss laugh lay lean leap lick lie look nap perch play pose pull push race reach "
    "rest ride run sit skate sleep slide smile splash stand stare stroll surf swim swing talk throw "
    "wait walk watch wear"
)
OFTEN_NOUNS = word_list("drink jump race ride slide stand swing walk")  # "on an amusement ride"
# In "a man wind surfing", these nouns belong to the verb.
SPORT_KINDS = word_list("bike body horseback ice jet kite mountain rock roller snow water wind")
SPORTS = word_list("biking blading boarding climbing riding skating skiing surfing")
OWN_PARTICIPLES = word_list("cut hit put set shut split spread")
# Verbs whose subject may be an object as well as a person.
MOVES = word_list(
    "approach come cross drive fall float fly go head land move pass ride roll sail soar travel"
)
RESTS = word_list("hang lay lean lie rest sit stand stick")
ONLY_THINGS = word_list(
    "advertise bloom burn contain cover crash dangle depict flow glow grow line overhang overlook "
    "protrude say shine surround"
)
# Verbs whose subject is the rider, and not the horse.
ONLY_PEOPLE = word_list("hold carry laugh ride smile talk wave wear")
DRESSING = word_list("clad clothe dress wear")
POSTURES = word_list("crouch lay lie perch seat sit sprawl stand")  # "is seated" is not passive
INTRANSITIVE = POSTURES | word_list(
    "come fall fly go graze hop jump laugh leap run sleep smile walk"
)
SHOWING = word_list(
    "capture contain depict detect feature find include notice portray see show spot"
)
WATCHING = word_list("help let look make observe see watch")
LINKING = word_list("appear be become color colour look paint remain seem")
# Verbs that are not actions: copulas, and verbs such as "the image suggests".
NOT_ACTIONS = word_list(
    "appear be become depict feature have include indicate remain resemble seem suggest"
)
# Verbs after which an infinitive counts as happening: "begins to run" counts as "run".
UNDER_WAY = word_list("appear begin continue look manage seem start")
PARTICLES = word_list("around away back down in off on out over up")  # "lie down"
PRESENT = word_list("appear depict here present see show there visible")

# Function words

PRONOUNS = {
    **dict.fromkeys(("it", "its"), "it"),
    **dict.fromkeys(("he", "him", "his"), "he"),
    **dict.fromkeys(("she", "her"), "she"),
    **dict.fromkeys(("they", "them", "their"), "they"),
}
OWNING = word_list("her his its their 's")
SINGULAR = word_list("a an another each one this")
# Without a noun, these stand for more of what was named before.
STAND_INS = word_list("all another both each one other others second some third") | set(NUMBERS)
DENIERS = word_list("neither no none nor not never nobody without")
SUPPOSERS = word_list("if unless whether")
FUNCTION_WORDS = {
    word: tag
    for tag, words in {
        "DET": STAND_INS
        | SINGULAR
        | word_list(
            "any every few her his its many more most multiple my no none numerous our same "
            "several the their these those various your"
        ),
        "PRON": word_list(
            "he him i it me she them they us we you himself herself itself themselves"
        ),
        "NOUN": word_list("anything everyone nobody nothing somebody someone something"),
        "BE": word_list("am are be been being is re was were"),
        "AND": word_list("& / and but nor or then"),
        "COMMA": word_list(", ( ) - – —"),
        "SUB": SUPPOSERS
        | word_list("although as because though until when where whereas while whilst"),
        "REL": word_list("that which who whom whose"),
        "NOT": word_list("neither never not"),
        "POSS": word_list("'s"),
        "ADV": word_list("alone also away here just likely possibly together there very"),
        "PREP": word_list(
            "about above across after against along alongside amid among around at atop before behind "
            "below beneath beside between by down during for from in including inside into like near "
            "of off on onto out outside over past through to toward towards under underneath up "
            "upon with without"
        ),
    }.items()
    for word in words
}
# Sequences of words that are read as one word, with that word's text and tag.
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
