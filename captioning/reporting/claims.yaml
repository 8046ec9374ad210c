# What the papers claim, each as a difference `a` - `b` on one kind of split. A side is a system, or
# [system, metric]. `paper` is the paper's own difference on COCO, in points. A claim says that the
# difference is above zero; with `within`, that it is no further than that from zero; with `below`,
# that it is less than that. A gain is absent if it is shown to be under `least`, or half of `paper`.
# Those margins are ours: about half of the effect that the paper does claim. A row with `ours` is a
# comparison that the paper lacks. Figures for prototypes are means over the six pairs of its table 5.
RAC:
  - {says: RAC says more held-out pairs than UpDown, kind: common, metric: R, a: analogy, b: updown, paper: 3.3}
  - {says: "with prototypes from the whole pool, RAC says more held-out pairs than UpDown", ours: true, kind: common, metric: R, a: analogy_cover, b: updown, least: 1.65}
  - {says: "With re-ranking, RAC says more held-out pairs than UR", kind: common, metric: R, a: analogy_rank, b: butr_rank, paper: 5.2}
  - {says: re-ranked RAC says more held-out pairs than re-ranked UpDown, ours: true, kind: common, metric: R, a: analogy_rank, b: updown_rank, least: 1.65}
  - {says: UR without re-ranking is like UpDown, kind: common, metric: R, a: butr, b: updown, paper: 0, within: 1.5}
  - {says: Re-ranking raises RAC's recall, kind: common, metric: R, a: analogy_rank, b: analogy, paper: 8.5}
  - {says: re-ranking raises UpDown's recall, ours: true, kind: common, metric: R, a: updown_rank, b: updown, least: 4.25}
  - {says: Re-ranking raises UR's recall, kind: common, metric: R, a: butr_rank, b: butr, paper: 6.6}
  - {says: RAC says more rare concepts than UpDown, kind: rare, metric: R, a: analogy, b: updown, paper: 2.0}
  - {says: "With re-ranking, RAC says more rare concepts than UR", kind: rare, metric: R, a: analogy_rank, b: butr_rank, paper: 2.9}
  - {says: re-ranked RAC says more rare concepts than re-ranked UpDown, ours: true, kind: rare, metric: R, a: analogy_rank, b: updown_rank, least: 1}
  - {says: RAC leaves diversity as it is, kind: common, metric: Div-1, a: analogy, b: updown, paper: -0.4, within: 4}
  - {says: RAC leaves diversity as it is, kind: rare, metric: Div-1, a: analogy, b: updown, paper: -0.3, within: 4}
  - {says: Re-ranking raises diversity, kind: common, metric: Div-1, a: analogy_rank, b: analogy, paper: 8.0}
  - {says: RAC gains on transitive verbs, kind: common, metric: R/category/transitive verb, a: analogy, b: updown, paper: 9.2}
  - {says: RAC gains on intransitive verbs, kind: common, metric: R/category/intransitive verb, a: analogy, b: updown, paper: 5.2}
  - {says: Size is harder than colour, kind: common, a: [analogy_rank, "R/category/colour, animate"], b: [analogy_rank, "R/category/size, animate"], paper: 20.4}
  - {says: Colour is easier on inanimate things, kind: common, a: [analogy, "R/category/colour, inanimate"], b: [analogy, "R/category/colour, animate"], paper: 10.3}
  - {says: RAC writes better captions of held-out pairs, kind: common, metric: CIDEr, a: analogy, b: updown, paper: 1.9}
  - {says: RAC writes better captions of held-out pairs, kind: common, metric: graph, a: analogy, b: updown, paper: 0.3}
  - {says: RAC writes better captions of rare concepts, kind: rare, metric: CIDEr, a: analogy, b: updown, paper: 2.7}
  - {says: RAC writes better captions, kind: standard, metric: CIDEr, a: analogy, b: updown, paper: 4.4}
  - {says: RAC writes better captions, kind: standard, metric: graph, a: analogy, b: updown, paper: 0.4}
  - {says: RAC still writes better captions after self-critical training, kind: standard, metric: CIDEr, a: analogy_rl, b: updown_rl, paper: 1.8}
  - {says: RAC still writes better captions after self-critical training, kind: standard, metric: graph, a: analogy_rl, b: updown_rl, paper: 0.1}
  - {says: Self-critical training raises UpDown's CIDEr, kind: standard, metric: CIDEr, a: updown_rl, b: updown, paper: 13.6}
  - {says: Self-critical training raises RAC's CIDEr, kind: standard, metric: CIDEr, a: analogy_rl, b: analogy, paper: 11.0}
  - {says: Three prototypes beat one, kind: common, metric: R, a: analogy, b: analogy_k1, least: 1.5}
  - {says: Five prototypes add little to three, kind: common, metric: R, a: analogy_k5, b: analogy, below: 1.5}
  - {says: More prototypes at inference than in training do not help, kind: common, metric: R, a: analogy_k3_5, b: analogy, below: 1.5}
  - {says: Using as many prototypes at inference as in training is best, kind: common, metric: R, a: analogy_k2, b: analogy_k2_3, least: 1.5}
  - {says: Using as many prototypes at inference as in training is best, kind: common, metric: R, a: analogy, b: analogy_k3_2, least: 1.5}
  - {says: Using as many prototypes at inference as in training is best, kind: common, metric: R, a: analogy_k5, b: analogy_k5_3, least: 1.5}
  - {says: Retrieved prototypes beat random ones, kind: common, metric: R, a: analogy, b: analogy_random, least: 1.5}
  - {says: Random prototypes add little to UpDown, kind: common, metric: R, a: analogy_random, b: updown, below: 1.5}
  - {says: Attention over the analogy pairs beats mean pooling, kind: common, metric: R, a: analogy, b: analogy_mean, paper: 3.1}
  - {says: RAC with mean pooling is like UpDown, kind: common, metric: R, a: analogy_mean, b: updown, paper: 0.2, within: 1.5}
  - {says: CLIP's prototypes cover a pair more often than a VSE's, kind: common, metric: hits/all, a: by embed, b: by vse, paper: 9.8, least: 5}
  - {says: CLIP's prototypes cover a pair's adjective or verb more often, kind: common, metric: hits/other, a: by embed, b: by vse, paper: 8.1, least: 5}
  - {says: CLIP's prototypes cover a pair's noun about as often, kind: common, metric: hits/noun, a: by embed, b: by vse, paper: 1.7, within: 5}
  - {says: Prototypes cover verbs more often than adjectives, kind: common, a: [analogy, hits/verb], b: [analogy, hits/adjective], paper: 23.7, least: 5}
CNM:
  - {says: The modules write better captions than UpDown, kind: standard, metric: CIDEr, a: modules, b: updown_greedy, paper: 3.5}
  - {says: The modules write better captions than UpDown, kind: standard, metric: Bleu_4, a: modules, b: updown_greedy, paper: 1.0}
  - {says: The modules write better captions than UpDown, kind: standard, metric: Bleu_1, a: modules, b: updown_greedy, paper: 0.5}
  - {says: The modules write better captions than UpDown, kind: standard, metric: ROUGE_L, a: modules, b: updown_greedy, paper: 0.4}
  - {says: The modules write better captions than UpDown, kind: standard, metric: graph, a: modules, b: updown_greedy, paper: 0.5}
  - {says: The modules gain on objects, kind: standard, metric: graph_object, a: modules, b: updown_greedy, paper: 0.7}
  - {says: The modules gain on attributes, kind: standard, metric: graph_attribute, a: modules, b: updown_greedy, paper: 1.1}
  - {says: The modules gain on relations, kind: standard, metric: graph_relation, a: modules, b: updown_greedy, paper: 0.4}
  - {says: The modules gain on colour, kind: standard, metric: graph_colour, a: modules, b: updown_greedy, paper: 1.3}
  - {says: "The modules gain on count (most, in the paper)", kind: standard, metric: graph_count, a: modules, b: updown_greedy, paper: 5.6}
  - {says: The modules gain nothing on size, kind: standard, metric: graph_size, a: modules, b: updown_greedy, paper: 0.2, below: 0.7}
  - {says: The modules say more count words, kind: standard, metric: words/count, a: modules, b: updown_greedy, least: 2}
  - {says: "The modules say \"three\" more (four times as often, in the paper)", kind: standard, metric: words/three, a: modules, b: updown_greedy, least: 0.5}
  - {says: The modules say more colour words, kind: standard, metric: words/colour, a: modules, b: updown_greedy, least: 2}
  - {says: The attribute modules add nothing to CIDEr, kind: standard, metric: CIDEr, a: modules, b: modules_no_attributes, paper: 0.5, below: 1.5}
  - {says: The attribute modules bring the gain on count, kind: standard, metric: graph_count, a: modules, b: modules_no_attributes, paper: 2.8}
  - {says: The attribute modules bring the gain on colour, kind: standard, metric: graph_colour, a: modules, b: modules_no_attributes, paper: 1.6}
  - {says: The object detectors bring the gain in CIDEr, kind: standard, metric: CIDEr, a: modules, b: modules_no_objects, paper: 2.8}
  - {says: The object detectors bring the gain on objects, kind: standard, metric: graph_object, a: modules, b: modules_no_objects, paper: 0.7}
  - {says: The stacked detector beats one noisy-or, kind: standard, metric: CIDEr, a: modules_no_attributes, b: modules_noisy_or, paper: 1.3}
  - {says: One noisy-or beats no detector, kind: standard, metric: CIDEr, a: modules_noisy_or, b: modules_no_detectors, paper: 1.0}
  - {says: "Colour, count and size get more attention early in a caption", kind: standard, a: [modules, attention/adjectives/early], b: [modules, attention/adjectives/late], least: 5}
  - {says: The initial estimate gets more attention late in a caption, kind: standard, a: [modules, attention/initial/late], b: [modules, attention/initial/early], least: 5}
