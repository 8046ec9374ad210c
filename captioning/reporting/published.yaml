# The figures of the two papers' tables, on COCO, as printed. A row is [the paper's name for it, our
# system, its figures], with null for a row that the paper
# lacks. `R` stands for R@5, and `graph` for SPICE.
# A table of ablations is shown only if the run has a system other than its `baselines`.
rac_2_common:
  kind: common
  metrics: [R, METEOR, CIDEr, graph, Div-1, Div-2, self-BLEU]
  rows:
    - [UD, updown, [7.0, 27.7, 99.4, 19.9, 27.2, 35.7, 81.2]]
    - [UR, butr, [7.0, 27.6, 98.7, 19.7, 28.1, 36.1, 80.5]]
    - [UR+Rank, butr_rank, [13.6, 28.2, 92.6, 20.3, 33.2, 44.9, 62.6]]
    - [RAC, analogy, [10.3, 27.2, 101.3, 20.2, 26.8, 34.9, 81.0]]
    - [UD+Rank, updown_rank, null]
    - [RAC+Rank, analogy_rank, [18.8, 28.0, 94.5, 20.6, 34.8, 45.1, 61.8]]
rac_2_rare:
  kind: rare
  metrics: [R, METEOR, CIDEr, graph, Div-1, Div-2, self-BLEU]
  rows:
    - [UD, updown, [13.5, 26.2, 85.4, 18.3, 25.9, 35.1, 80.3]]
    - [UR, butr, [13.3, 26.0, 84.6, 18.1, 26.1, 35.3, 79.6]]
    - [UR+Rank, butr_rank, [15.8, 26.7, 81.8, 19.1, 32.2, 44.1, 63.8]]
    - [RAC, analogy, [15.5, 26.3, 88.1, 18.4, 25.6, 34.7, 79.9]]
    - [UD+Rank, updown_rank, null]
    - [RAC+Rank, analogy_rank, [18.7, 26.7, 83.2, 19.8, 32.6, 44.3, 63.9]]
rac_3:
  kind: standard
  metrics: [Bleu_1, Bleu_4, METEOR, ROUGE_L, CIDEr, graph]
  rows:
    - [UD, updown, [75.0, 35.0, 27.4, 55.9, 109.9, 19.9]]
    - [RAC, analogy, [77.3, 35.4, 26.7, 56.8, 114.3, 20.3]]
    - [UD-RL, updown_rl, [80.0, 37.2, 28.0, 57.8, 123.5, 21.4]]
    - [RAC-RL, analogy_rl, [79.5, 37.4, 28.1, 57.9, 125.3, 21.5]]
rac_4:
  kind: common
  metrics: ["R/category/colour, animate", "R/category/colour, inanimate", "R/category/size, animate",
    "R/category/size, inanimate", R/category/transitive verb, R/category/intransitive verb]
  rows:
    - [UD, updown, [4.4, 9.6, 0.1, 0, 13.2, 14.7]]
    - [UR, butr, [6.6, 15.2, 0.1, 0.2, 7.5, 8.6]]
    - [UR+Rank, butr_rank, [11.8, 20.6, 2.2, 0.8, 30.1, 18.2]]
    - [RAC, analogy, [4.3, 14.6, 0.1, 0, 22.4, 19.9]]
    - [UD+Rank, updown_rank, null]
    - [RAC+Rank, analogy_rank, [22.0, 26.3, 1.6, 0.9, 36.4, 25.8]]
rac_pooling:
  baselines: [updown, analogy]
  kind: common
  metrics: [R, CIDEr]
  rows:
    - [UD, updown, [7.0, 99.4]]
    - [Mean of the pairs, analogy_mean, [7.2, null]]
    - [RAC, analogy, [10.3, 101.3]]
cnm_1:
  kind: standard
  metrics: [Bleu_1, Bleu_4, ROUGE_L, CIDEr, graph]
  rows:
    - ["NIC, by Dai et al.", null, [null, 30.2, 52.3, 92.6, 17.4]]
    - ["AdaptATT, by Dai et al.", null, [null, 31.2, 53.0, 97.0, 18.1]]
    - ["LSTM-A5, by Dai et al.", null, [null, 31.2, 53.0, 96.6, 18.0]]
    - ["Top-Down, by Dai et al.", null, [null, 32.4, 53.8, 101.1, 18.7]]
    - [CompCap, null, [null, 25.1, 47.8, 86.2, 19.9]]
    - [Top-Down, updown_greedy, [76.7, 32.0, 59.0, 105.4, 19.9]]
    - [Complete, modules, [77.2, 33.0, 59.4, 108.9, 20.4]]
cnm_2:
  kind: standard
  metrics: [graph_object, graph_attribute, graph_relation, graph_colour, graph_count, graph_size]
  rows:
    - [Top-Down, updown_greedy, [38.0, 8.27, 6.83, 6.59, 9.12, 3.86]]
    - [Complete, modules, [38.7, 9.39, 7.23, 7.92, 14.70, 4.10]]
cnm_3:
  baselines: [updown_greedy, modules]
  kind: standard
  metrics: [Bleu_1, Bleu_4, ROUGE_L, METEOR, CIDEr, graph]
  rows:
    - [Top-Down, updown_greedy, [76.7, 32.0, 59.0, null, 105.4, 19.9]]
    - [w/o Mod, modules_no_attributes, [77.0, 33.0, 59.5, 27.4, 108.4, 20.4]]
    - [w/o MIL, modules_no_objects, [76.4, 32.1, 59.0, 27.2, 106.1, 20.1]]
    - [w/o (Mod+MIL), modules_no_detectors, [76.5, 32.2, 59.0, 27.2, 106.1, 20.1]]
    - [w/o (Mod+AMIL), modules_noisy_or, [77.0, 32.4, 59.0, 27.4, 107.1, 20.2]]
    - [Complete, modules, [77.2, 33.0, 59.4, 27.6, 108.9, 20.4]]
cnm_4:
  baselines: [updown_greedy, modules]
  kind: standard
  metrics: [graph, graph_object, graph_attribute, graph_relation, graph_colour, graph_count, graph_size]
  rows:
    - [Top-Down, updown_greedy, [19.9, 38.0, 8.27, 6.83, 6.59, 9.12, 3.86]]
    - [w/o Mod, modules_no_attributes, [20.5, 38.8, 8.80, 7.02, 6.29, 11.9, 4.33]]
    - [w/o MIL, modules_no_objects, [20.0, 38.0, 8.94, 6.87, 7.80, 12.2, 4.11]]
    - [w/o (Mod+MIL), modules_no_detectors, [20.1, 38.3, 8.20, 6.89, 6.03, 9.23, 4.32]]
    - [w/o (Mod+AMIL), modules_noisy_or, [20.2, 38.5, 8.64, 7.01, 6.51, 9.37, 4.45]]
    - [Complete, modules, [20.4, 38.7, 9.39, 7.23, 7.92, 14.70, 4.10]]

# Table 1: train, validation, test
rac_sizes: {standard: 113K / 5K / 5K, common: 79K / 3K / 1K, rare: 72K / 10K / 5K}
# Tables 5 and 6: images, then the hits of [noun, other, both] for each retriever
rac_hits:
  black_cat: {images: 448, embed: [420, 210, 195], vse: [405, 160, 141]}
  big_bird: {images: 123, embed: [94, 56, 40], vse: [94, 47, 30]}
  red_bus: {images: 232, embed: [202, 151, 137], vse: [207, 119, 103]}
  small_plane: {images: 158, embed: [149, 25, 21], vse: [145, 16, 14]}
  man_eat: {images: 250, embed: [220, 160, 134], vse: [233, 158, 140]}
  woman_lie: {images: 144, embed: [121, 101, 88], vse: [104, 87, 56]}
