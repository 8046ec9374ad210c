# Concepts, each a set of synonyms, under the category that it is reported in. `animate` and
# `inanimate` are nouns; `colour`, `size` and `quality` adjectives; the others verbs.
#
# The sets and the four groups are those of the compositional benchmark (Nikolaus, Abdou, Lamm,
# Aralikatte and Elliott 2019; Apache-2.0). Their oddities are kept so that figures compare: plane
# has minibus and trolley, boy is both man and child, and entries with a space or hyphen never match.

animate:
  bird: [bird, blackbird, bluebird, bluejay, buzzard, chickadee, cockatiel, cockatoo, condor,
    cormorant, cowbird, crow, duck, egret, falcon, finch, flamingo, fowl, goose, gosling, gull,
    heron, hummingbird, kingfisher, loon, lorikeet, macaw, magpie, mallard, oriole, osprey, ostrich,
    owl, parakeet, parrot, peacock, peafowl, pelican, pheasant, pigeon, puffin, quail, raven, robin,
    rooster, sandpiper, seabird, seagull, shorebird, songbird, sparrow, swan, turkey, vulture,
    warbler, waterbird, waterfowl, willet, woodpecker]
  cat: [cat, feline, kitten, tabby]
  child: [child, babe, baby, boy, girl, infant, kid, toddler]
  dog: [dog, beagle, brindle, bulldog, canine, chihuahua, cocker, collie, corgi, dachshund,
    doberman, doggie, doggy, greyhound, hound, husky, labrador, mutt, pitbull, poodle, pug, pup,
    puppy, retriever, rottweiler, schnauzer, sheepdog, spaniel, terrier, weimaraner, whippet]
  horse: [horse, bronc, bronco, clydesdale, colt, equine, foal, mare, mustang, palomino, pony,
    racehorse, stallion]
  man: [man, boy, brother, father, gentleman, groom, guy, male, policeman, serviceman, son]
  woman: [woman, bride, daughter, female, gentlewoman, girl, lady, mother, sister]

inanimate:
  backpack: [backpack, knapsack]
  bench: [bench, pew]
  boat: [boat, barge, battleship, canoe, catamaran, dinghy, ferry, ferryboat, freighter, houseboat,
    kayak, lifeboat, liner, motorboat, paddleboat, pontoon, powerboat, riverboat, rowboat,
    sailboard, sailboat, schooner, ship, skiff, speedboat, steamboat, steamship, surfboard, trawler,
    tugboat, vessel, watercraft, yacht]
  bus: [bus, minibus, schoolbus, trolley]
  car: [car, automobile, cab, coupe, hatchback, jeep, limo, minivan, sedan, suv, taxi, taxicab, van]
  chair: [chair, recliner, seat, stool]
  couch: [couch, chesterfield, futon, loveseat, recliner, settee, sofa]
  plane: [plane, air plane, airbus, aircraft, airplane, biplane, jet, jetliner, minibus, monoplane,
    seaplane bus, trolley]
  suitcase: [suitcase, luggage]
  table: [table]
  truck: [truck, firetruck, hauler, lorry, pickup]
  # Ours, for Flickr8k, which has few of the things above.
  ball: [ball]
  building: [building]
  jacket: [jacket]
  rock: [rock, boulder]
  shirt: [shirt, tshirt]
  wave: [wave]

colour:
  black: [black]
  blue: [blue, blueish, dark-blue, light-blue]
  brown: [brown, brownish, dark-brown, light-brown]
  green: [green, dark-green, greenish, light-green]
  orange: [orange, red, yellow]
  red: [red, dark-red, light-red]
  white: [white]

size:
  big: [big, broad, enormous, expansive, extensive, giant, gigantic, great, huge, large, massive,
    tall, vast, wide]
  small: [small, compact, little, mini, narrow, petite, short, skinny, thin, tinier, tiny]

quality:
  fluffy: [fluffy]
  old: [old, aged, ancient, decrepit, elder, elderly, retired, retro, senior, vintage, worn]
  wooden: [wooden, clapboard, ligneous, timber, timbered]
  young: [young, adolescent, immature, infant, junior, juvenile, teenage, youth]

transitive:
  eat: [eat, bite, chew, graze]
  hold: [hold, carry]
  ride: [ride]
  wear: [wear]

intransitive:
  fly: [fly]
  jump: [jump, hop]
  lie: [lie, lay]
  sit: [sit, perch, seat]
  sleep: [sleep, doze, drowse, nap, snooze]
  smile: [smile, grin, laugh, smirk]
  stand: [stand]
  surf: [surf]
  walk: [walk, go, hike, stride, stroll, wander]

groups:
  "1": [black_cat, big_bird, red_bus, small_plane, man_eat, woman_lie]
  "2": [brown_dog, small_cat, white_truck, big_plane, woman_ride, bird_fly]
  "3": [white_horse, big_cat, blue_bus, small_table, child_hold, bird_stand]
  "4": [black_bird, small_dog, white_boat, big_truck, horse_eat, child_stand]
