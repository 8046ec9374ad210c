# The synonym sets of the compositional benchmark (Nikolaus, Abdou, Lamm, Aralikatte and Elliott
# 2019; Apache-2.0). They are used for its four groups of pairs and for no other pairs.
#
# Their oddities are kept so that figures compare: plane has minibus and trolley, and boy is both
# man and child. Entries with a space or a hyphen are left out, since the benchmark never matched them.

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
  plane: [plane, airbus, aircraft, airplane, biplane, jet, jetliner, minibus, monoplane, trolley]
  suitcase: [suitcase, luggage]
  table: [table]
  truck: [truck, firetruck, hauler, lorry, pickup]
  # These are not the benchmark's, and are in none of its pairs. Pair precision uses their synonyms.
  ball: [ball]
  building: [building]
  jacket: [jacket]
  rock: [rock, boulder]
  shirt: [shirt, tshirt]
  wave: [wave]

colour:
  black: [black]
  blue: [blue, blueish]
  brown: [brown, brownish]
  green: [green, greenish]
  orange: [orange, red, yellow]
  red: [red]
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
