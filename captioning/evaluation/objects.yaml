# The words that name COCO's categories, for CHAIR. A category's own name and plurals always count.

# These take the synonyms of a concept in published_concepts.yaml. `words` overrules them.
concepts: {backpack: backpack, bench: bench, bird: bird, boat: boat, car: car, cat: cat,
  chair: chair, couch: couch, dog: dog, horse: horse, suitcase: suitcase, truck: truck}

words:
  airplane: [aeroplane, air plane, airbus, aircraft, airliner, biplane, jet, jetliner, plane, seaplane]
  bear: [panda]
  bicycle: [bike, tricycle, unicycle]
  bowl: [container]
  bus: [minibus, schoolbus, trolley]
  cake: [cheesecake, cupcake, pancake]
  cell phone: [cellphone, iphone, mobile phone, phone, smartphone, telephone]
  cow: [bison, buffalo, bull, calf, cattle, heifer, ox]
  dining table: [desk, table]
  donut: [bagel, doughnut]
  fire hydrant: [hydrant]
  hair drier: [blow dryer, hair dryer, hairdryer]
  handbag: [briefcase, purse, wallet]
  hot dog: [hotdog]
  laptop: [computer, laptop computer, macbook, netbook, notebook]
  motorcycle: [moped, motor bike, motor cycle, motorbike, scooter]
  oven: [stove, stove top oven, stovetop]
  person: [adult, baby, baker, bicyclist, biker, boy, bride, brother, chef, child, cop, cowboy,
    cyclist, doctor, driver, father, female, gentleman, girl, groom, guy, kid, lady, male, man,
    mother, officer, passenger, people, pitcher, player, policeman, rider, shopper, sister,
    skateboarder, skater, skier, snowboarder, soldier, student, teenager, traveler, woman, worker]
  potted plant: [house plant, houseplant]
  refrigerator: [freezer, fridge]
  sandwich: [burger, cheeseburger, hamburger, sub]
  sheep: [ewe, goat, lamb, ram]
  skis: [ski]
  sports ball: [ball]
  suitcase: [suit case]
  surfboard: [longboard, wakeboard]
  teddy bear: [teddybear]
  tennis racket: [racket]
  tie: [bow tie, necktie]
  toilet: [commode, lavatory, potty, toilet seat, urinal]
  traffic light: [stop light, stoplight, street light, streetlight, traffic signal]
  train: [caboose, locomotive]
  tv: [monitor, television]

# Before a word for one of these, the first word names no person.
qualifiers:
  adult: &animals [animal, bear, bird, cat, cow, cub, dog, elephant, giraffe, horse, sheep, zebra]
  baby: *animals
  passenger: [airplane, train]

nothing: [train track]
