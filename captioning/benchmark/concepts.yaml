# The built-in concepts. Each is a set of words that a reader would take for the concept's name, under
# the category that it is reported in. `animate` and `inanimate` are nouns; `colour`, `size` and
# `quality` are adjectives; `transitive` and `intransitive` are verbs. Every inflection of an entry
# matches, and a hyphen matches a space.

animate:
  bird: [bird, blackbird, blue jay, bluebird, bluejay, buzzard, chickadee, cockatiel, cockatoo,
    condor, cormorant, crow, duck, duckling, eagle, egret, falcon, finch, flamingo, goose, gosling,
    gull, hawk, hen, heron, hummingbird, kingfisher, lorikeet, macaw, magpie, mallard, osprey,
    ostrich, owl, parakeet, parrot, peacock, pelican, penguin, pheasant, pigeon, puffin, raven,
    robin, rooster, sandpiper, seabird, seagull, shorebird, songbird, sparrow, swan, vulture,
    waterbird, woodpecker]
  cat: [cat, feline, kitten, kitty, tabby]
  dog: [dog, beagle, bulldog, canine, chihuahua, collie, corgi, dachshund, dalmatian, doberman,
    doggie, doggy, german shepherd, great dane, greyhound, hound, husky, labrador, mutt, pit bull,
    pitbull, poodle, pug, pup, puppy, retriever, rottweiler, schnauzer, sheepdog, spaniel, terrier,
    weimaraner, whippet]
  horse: [horse, bronco, clydesdale, colt, foal, mare, pony, racehorse, stallion]
  boy: [boy, schoolboy]
  girl: [girl, schoolgirl]
  child: [child, baby, boy, girl, infant, kid, schoolboy, schoolgirl, toddler, youngster]
  man: [man, businessman, dad, father, fireman, fisherman, gentleman, groom, guy, policeman]
  woman: [woman, bride, businesswoman, lady, mom, mother, policewoman]
  person: [person, people, adult, athlete, baby, bicyclist, biker, boy, bride, businessman,
    businesswoman, chef, child, climber, cowboy, cyclist, dad, dancer, father, fireman, fisherman,
    gentleman, girl, groom, guy, hiker, infant, kayaker, kid, lady, man, mom, mother, officer,
    pedestrian, player, policeman, policewoman, rider, schoolboy, schoolgirl, skateboarder, skater,
    skier, snowboarder, soldier, somebody, someone, student, surfer, swimmer, teen, teenager,
    toddler, woman, worker, youngster]

inanimate:
  backpack: [backpack, back pack, knapsack, rucksack]
  ball: [ball]
  bench: [bench]
  bicycle: [bicycle, bike]
  boat: [boat, barge, canoe, catamaran, dinghy, ferry, houseboat, kayak, lifeboat, motorboat,
    powerboat, riverboat, rowboat, sailboat, ship, speedboat, steamboat, tugboat, yacht]
  building: [building, skyscraper]
  bus: [bus, double-decker, minibus, schoolbus]
  car: [car, automobile, hatchback, jeep, limo, limousine, minivan, racecar, sedan, suv, taxi]
  chair: [chair, armchair, highchair, recliner]
  couch: [couch, futon, love seat, loveseat, settee, sofa]
  jacket: [jacket]
  motorcycle: [motorcycle, motor bike, motor cycle, motorbike]
  plane: [plane, aeroplane, aircraft, airliner, airplane, biplane, jet, jetliner, seaplane]
  rock: [rock, boulder]
  shirt: [shirt, t-shirt, tee shirt, tshirt]
  suitcase: [suitcase, suit case]
  table: [table]
  truck: [truck, firetruck, lorry, pickup]
  wave: [wave]

colour:
  black: [black]
  blue: [blue, blueish, bluish]
  brown: [brown, brownish]
  green: [green, greenish]
  grey: [grey, gray, grayish, greyish]
  orange: [orange, ginger]
  pink: [pink, pinkish]
  purple: [purple, violet]
  red: [red, crimson, reddish, scarlet]
  white: [white]
  yellow: [yellow, yellowish]

size:
  big: [big, enormous, giant, gigantic, huge, large, massive, oversized]
  small: [small, little, mini, miniature, tiny]

quality:
  fluffy: [fluffy]
  old: [old, ancient, antique, elderly, vintage]
  wooden: [wooden, wood]
  young: [young, youthful]

transitive:
  eat: [eat, graze, munch]
  hold: [hold, carry, clutch]
  ride: [ride]
  wear: [wear]

intransitive:
  fly: [fly, soar]
  jump: [jump, hop, leap]
  lie: [lie, lay]
  run: [run, sprint]
  sit: [sit, perch, seat]
  sleep: [sleep, doze, nap, snooze]
  smile: [smile, grin]
  stand: [stand]
  surf: [surf]
  walk: [walk, stride, stroll]

# For relations such as cat_on_bed. "On top of" and "on the back of" always count as "on".
preposition:
  "on": ["on", atop, upon]
  in: [in, inside]
  under: [under, below, beneath, underneath]
  beside: [beside, alongside, next to]
  next to: [next to, alongside, beside]
  near: [near, alongside, beside, by, close to, next to]

# The groups of Nikolaus et al. (2019). A list of just one group's pairs takes that benchmark's
# synonym sets, from published_concepts.yaml, in place of those above.
groups:
  "1": [black_cat, big_bird, red_bus, small_plane, man_eat, woman_lie]
  "2": [brown_dog, small_cat, white_truck, big_plane, woman_ride, bird_fly]
  "3": [white_horse, big_cat, blue_bus, small_table, child_hold, bird_stand]
  "4": [black_bird, small_dog, white_boat, big_truck, horse_eat, child_stand]
