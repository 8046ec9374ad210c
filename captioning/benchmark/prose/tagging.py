"""Correct each word's tag from its neighbours: "a girl rides" has a verb, but "a horse ride" has none."""

from captioning.benchmark.prose import word_classes
from captioning.benchmark.prose.words import END, VERBS, Word, words_of
from captioning.language.lexicon import COLOURS, SIZES
from captioning.language.tree import Parse

NOMINAL = ("NOUN", "ADJ", "PART")
FINITE = ("S", "BASE", "BE", "AUX")
JOINERS = ("AND", "COMMA")


def tagged(parse: Parse) -> list[Word]:
    return _Tagger(words_of(parse)).run()


class _Tagger:
    def __init__(self, words: list[Word]) -> None:
        self.words, self.index = words, 0
        self.finite = ""  # the tag of this clause's finite verb, once it has one
        self.last_finite = ""  # the tag of the last finite verb in any clause
        self.plural = False  # the clause may have a plural subject
        self.opening = True  # still in the clause's first noun phrase, or one joined to it
        self.relative = False  # the next finite verb is that of a relative clause
        self.determiner = ""  # the determiner of the current noun phrase
        self.last_verb = END

    def at(self, offset: int) -> Word:
        index = self.index + offset
        return self.words[index] if 0 <= index < len(self.words) else END

    def past_adverbs(self, step: int) -> Word:
        offset = step
        while self.at(offset).tag in ("ADV", "NOT"):
            offset += step
        return self.at(offset)

    def run(self) -> list[Word]:
        for index, word in enumerate(self.words):
            self.index = index
            if self._is_particle():
                self.at(-1).tag, word.tag = "ADJ", "ADV"
            elif word.text in word_classes.FUNCTION_WORDS:
                word.tag = self._function_word(word)
            elif word.tag in ("ADV", "PREP") and self.at(-1).text in word_classes.OWNING:
                word.tag = "NOUN" if word.text in ("back", "left", "right") else word.tag
            elif word.tag in (*VERBS, "NOUN", "ADJ"):
                word.tag = self._content_word(word)
            self._note(word)
        return self.words

    def _note(self, word: Word) -> None:
        tag, before = word.tag, self.at(-1)
        new_subject = before.tag in JOINERS and tag == "DET" and self.finite
        if tag == "SUB" or new_subject:
            self.finite, self.plural, self.opening = "", False, True
        if tag in FINITE and before.tag != "TO":
            self.last_finite = tag
            self.finite = self.finite if self.relative else tag
        if tag in (*VERBS, "BE"):
            self.last_verb, self.relative = word, False
        if tag in (*VERBS, "BE", "PREP") and word.text != "of":
            self.opening = False
        elif tag == "REL":
            self.relative = True
        elif tag == "NOUN" and not self.finite:
            joined = word.alive and any(w.tag == "AND" for w in self.words[: self.index][-4:])
            many = word.plural or word.text in word_classes.EITHER_NUMBER
            self.plural |= joined or (many and self.opening)
        if tag == "DET":
            self.determiner = word.text
        elif tag not in (*NOMINAL, "ADV") and not (tag in JOINERS and self._in_adjectives()):
            self.determiner = ""

    def _in_adjectives(self) -> bool:
        return self.at(-1).tag in ("ADJ", "COMMA") and self.at(1).tag in ("ADJ", "AND")

    def _is_particle(self) -> bool:
        """Check for a particle inside an adjective, such as "up" in "an old beat up truck"."""
        verb = self.at(-1)
        return (
            self.at(0).text in ("up", "down", "out", "off")
            and (verb.form == "PAST" or verb.text in ("beat", "pick", "run", "cut"))
            and (self.at(-2).text in ("a", "an", "the") or self.at(-2).tag == "ADJ")
            and self.at(1).tag in NOMINAL
        )

    def _function_word(self, word: Word) -> str:
        before, after = self.at(-1), self.at(1)
        match word.text:
            case "to":
                verb = after.tag in ("BASE", "BE") or after.text in word_classes.ACTIONS
                return "TO" if verb else "PREP"
            case "her":
                return "DET" if after.tag in (*NOMINAL, "PAST") or after.text == "back" else "PRON"
            case "that" if before.tag not in ("NOUN", "COMMA", "ADJ"):
                return "DET" if after.tag in (*NOMINAL, "BE") else "SUB"
            case "all" | "both" | "each" if before.tag in ("NOUN", "PRON", "BE"):
                return "DET" if after.text == "of" or after.tag == "NOUN" else "ADV"
            case "as" if before.verb in word_classes.DRESSING:
                return "PREP"
        return word.tag

    def _content_word(self, word: Word) -> str:
        before, after = self.at(-1), self.at(1)
        if word.text == "orange" and before.tag in ("DET", "ADJ"):
            return "ADJ" if after.tag in (*NOMINAL, *JOINERS, "PAST") else "NOUN"
        if word.text in word_classes.COATED and word.tag == "ADJ":
            return "ADJ"
        if word.text in word_classes.SHADES and after.text in COLOURS:
            return "ADJ"
        if word.text in COLOURS or (word.tag == "NOUN" and word.alive):
            return word.tag
        if word.tag == "ADJ" and self._ends_phrase(word):
            return "NOUN"
        if word.text in word_classes.OWN_PARTICIPLES and after.tag != "DET":
            is_past = before.tag == "BE" or (before.tag == "NOUN" and word.tag == "BASE")
            if is_past and not before.alive:
                return "PAST"
        if word.verb in ("do", "have") and word.form != "ING":
            helps = after.tag == "NOT" or after.text == "been"
            if helps or (after.tag == "PAST" and self.at(2).tag not in NOMINAL):
                return "AUX"
        is_subject = before.alive or before.tag in ("BE", "SUB")
        if (
            word.text in word_classes.SPORT_KINDS
            and is_subject
            and after.text in word_classes.SPORTS
        ):
            after.tag, after.modifies = "ING", False
            return "ADV"
        match word.form:
            case "ING":
                return self._ing(word)
            case "PAST":
                return self._past(word)
            case "S" | "BASE":
                return self._present(word)
        if word.plural and before.alive and self.determiner in word_classes.SINGULAR:
            return "S" if after.tag in ("DET", "PREP") else word.tag  # a misspelt verb
        return word.tag

    def _ends_phrase(self, word: Word) -> bool:
        """Check for an adjective that is used as a noun: "a tank top", "a remote on a couch"."""
        before, after = self.at(-1), self.at(1)
        if word.text == "top":
            return before.tag in NOMINAL or after.tag not in NOMINAL
        has_article = self.determiner in ("a", "an", "the") and before.tag in ("DET", "ADJ")
        return has_article and after.tag in ("PREP", "BE", "END") and word.text not in SIZES

    def _opens_phrase(self) -> bool:
        """Check whether the previous word can be followed only by a noun or a noun's modifier."""
        before = self.at(-1)
        if before.tag == "ADJ":
            return bool(self.determiner) or before.text not in COLOURS
        return before.tag in ("DET", "POSS", "PART")

    def _after_stand_in(self) -> bool:
        """Check whether the previous word replaces a noun, as "another" in "while another walks"."""
        offset = 1
        while self.at(offset).tag in ("ADJ", "PAST"):
            offset += 1
        return self.at(-1).text in word_classes.STAND_INS and not self.at(offset).alive

    def _ing(self, word: Word) -> str:
        before, after = self.at(-1), self.at(1)
        before_noun = after.tag in NOMINAL or (after.tag == "PAST" and self.at(2).tag in NOMINAL)
        is_action = word.verb in word_classes.ACTIONS
        if after.text in ("a", "an", "the", "his", "their") and before.tag != "DET":
            return "ING"
        if word.text in word_classes.NOT_PARTICIPLES and self.past_adverbs(-1).tag != "BE":
            return "ING" if word.tag == "ING" and before.alive else "NOUN"
        if word.text in word_classes.COATED and before.tag == "ADJ" and before_noun:
            return "ADJ"
        if self._after_stand_in() and (is_action or not before_noun):
            return "ING"
        if self._opens_phrase():
            if before.tag == "POSS" and is_action and not before_noun:
                return "ING"  # "the dog's running"
            if before.tag == "ADJ" and is_action and not after.alive and not word.modifies:
                return "ING"  # "a man in a red holding", "with its mouth open running"
            if before_noun or after.tag in JOINERS:
                return "ADJ" if word.tag == "ADJ" and not is_action else "PART"
            return "NOUN"
        if before.tag == "NOUN":
            if before.alive or word.verb in ("wear", "hold", "carry"):
                return "ING"
            if before_noun and word.modifies:
                return "PART"
            return "ING" if word.tag == "ING" or is_action or after.tag == "PREP" else "NOUN"
        if before.tag == "END" and before_noun:
            return "PART" if after.alive or word.modifies else "ING"
        if before.text in ("in", "with", "of", "on", "for", "at") and word.tag != "ING":
            return "PART" if before_noun else "ING" if is_action else "NOUN"
        if before.text in ("in", "with", "of") and after.tag == "NOUN":
            return "PART"
        if before.text == "with":  # "with writing on it"
            return "PART" if before_noun else "NOUN"
        if self.past_adverbs(-1).tag in ("BE", "SUB") and word.tag != "ADJ":
            return "ING"
        if word.tag == "ING" or (is_action and not word.modifies):
            return "PART" if word.modifies and before.tag in VERBS and before_noun else "ING"
        return "PART" if before_noun and word.tag == "NOUN" else word.tag

    def _past(self, word: Word) -> str:
        before, after = self.past_adverbs(-1), self.at(1)
        if word.tag == "NOUN" and word.can_be("NOUN"):
            return "NOUN"
        before_noun = after.tag in NOMINAL or (after.tag in JOINERS and self.at(2).tag == "ADJ")
        if before.tag == "NOUN":  # "a snow covered hill"
            inside = word.modifies or word.text in word_classes.AFTER_NOUNS | word_classes.PARTED
            if before_noun and word.text in word_classes.LIKENESSES:
                return "ADJ"
            return "ADJ" if before_noun and inside and not before.alive else "PAST"
        if before.tag in ("BE", "AUX", "PRON", "REL"):
            return "ADJ" if word.tag == "ADJ" and word.verb not in word_classes.POSTURES else "PAST"
        if before.tag in VERBS and before.verb in word_classes.LINKING:
            return "PAST" if word.verb in word_classes.POSTURES else "ADJ"
        if before_noun:
            return "PART" if word.verb in word_classes.POSTURES else "ADJ"
        return "NOUN" if before.tag == "DET" and word.can_be("NOUN") else "PAST"

    def _present(self, word: Word) -> str:
        before, after = self.past_adverbs(-1), self.at(1)
        as_noun = "NOUN" if word.tag in VERBS else word.tag
        is_action = word.verb in word_classes.ACTIONS
        if before.tag in ("TO", "AUX") or (before.tag in ("REL", "PRON") and word.tag in VERBS):
            return word.form
        if word.tag == "ADJ" and not is_action:
            return "ADJ"
        if before.text in ("he", "she", "they", "who") or (before.tag == "REL" and is_action):
            return word.form
        if (
            self._after_stand_in()
            and word.form == "S"
            and before.text in ("another", "one", "other")
        ):
            return "S" if is_action or word.tag == "S" else as_noun
        counted = before.tag == "DET" and self.at(-2).tag == "SUB" and before.text != "the"
        several = (counted or before.text == "others") and before.text not in word_classes.SINGULAR
        if several and is_action and word.form == "BASE":  # "while two stand"
            return "BASE"
        if before.tag == "PAST" and is_action and not self.finite and word.form == "S":
            return "S"
        if before.tag in JOINERS:
            if self.last_finite == word.form and is_action and not word.modifies:
                return word.form
            late = before.tag == "COMMA" and (word.form == "S" or self.plural)
            has_subject = self.last_finite or late or after.tag == "DET"
            return word.tag if has_subject and not word.modifies else as_noun
        if before.tag == "NOUN" or (before.text in COLOURS and not self.determiner):
            return word.form if self._follows_subject(word) else as_noun
        if self._opens_phrase() or before.tag == "PREP":
            ends_phrase = before.tag == "ADJ" or before.text in ("on", "up", "down", "out", "off")
            agrees = word.form == "S" or self.plural
            wanted = not self.finite and not self._finite_ahead()
            verb = word.tag in VERBS or (
                is_action and self.determiner in ("", *word_classes.SINGULAR)
            )
            return word.form if ends_phrase and agrees and wanted and verb else as_noun
        return as_noun if before.tag in (*VERBS, "END") and word.can_be("NOUN") else word.tag

    def _follows_subject(self, word: Word) -> bool:
        """Check whether a word after a noun is the clause's verb, and not part of a compound noun."""
        before, after = self.at(-1), self.at(1)
        is_action, parsed_so = word.verb in word_classes.ACTIONS, word.tag in VERBS
        if (
            word.form == "S"
            and is_action
            and before.alive
            and self.determiner in word_classes.SINGULAR
        ):
            return True
        if after.tag in ("BE", "POSS") or after.text == "of" or word.noun in word_classes.WORN:
            return parsed_so and after.tag == "DET"
        wanted = not self.finite and not self._finite_ahead()
        has_object = after.tag in ("DET", "PRON")
        if word.form == "S":
            if self.determiner in word_classes.SINGULAR and not before.plural:
                return before.alive or is_action or after.tag != "NOUN" or parsed_so
            if before.alive and (is_action or (wanted and self.opening)):
                return is_action or parsed_so or after.tag != "END"
            moves = (
                word.verb in word_classes.MOVES and after.tag == "PREP" and self._after_vehicle()
            )
            return parsed_so or (wanted and (is_action or has_object or moves))
        if before.alive and is_action and self.last_verb.verb in word_classes.WATCHING:
            return True  # "watches a dog jump"
        if before.alive and is_action and self.plural and self.opening:
            return True  # "a man and a woman ride bikes"
        if before.plural and before.alive:
            return is_action or parsed_so or (wanted and not word.modifies)
        if before.noun in word_classes.WORN and is_action and wanted:
            return True
        if after is END and word.text in word_classes.OFTEN_NOUNS and not before.plural:
            return before.alive and self.plural
        if (
            wanted
            and is_action
            and word.text not in word_classes.OFTEN_NOUNS
            and after.tag == "PREP"
        ):
            return word.tag in VERBS or word.text in word_classes.INTRANSITIVE or self.plural
        if self.plural:
            return parsed_so or (wanted and is_action and (before.plural or not word.modifies))
        if before.alive and self.opening and wanted:  # "a dog walk on the beach"
            return (is_action or parsed_so) and after.tag in ("PREP", "DET", "ADV")
        return parsed_so and (has_object or before.plural or before.tag != "NOUN")

    def _after_vehicle(self) -> bool:
        return any(word.noun in word_classes.VEHICLES for word in self.words[: self.index])

    def _finite_ahead(self) -> bool:
        for word in self.words[self.index + 1 :]:
            if word.tag in ("SUB", "REL", "AND", "COMMA") or word.text == "to":
                return False
            if word.tag in ("S", "BE"):
                return True
        return False
