"""Mask words, and let a masked language model weigh their origins. It can also propose origins of its own."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

import numpy as np

from unswap.core.text import plain
from unswap.models.masked_lm import Guess, MaskedLM, Question
from unswap.repairs.noisy_channel.candidate_index import CandidateIndex, Origins, total_log_odds
from unswap.repairs.noisy_channel.features import features_in_context
from unswap.repairs.noisy_channel.parse import ParsedText

SUSPECT = -4.0  # the log-odds, without context, above which a word is worth a mask
MASKED = 0.15  # the share of a text's words that one pass may hide, if more passes are allowed
LIKELIEST = 24  # tokens, among which the model's own origins are looked for

Pass = list[int]  # the positions of the words that are masked together
Judged = dict[int, Origins]  # by position, with the features and log-odds that they have in context


class Context:
    def __init__(self, lm: MaskedLM, index: CandidateIndex) -> None:
        self._lm = lm
        self._index = index

    def plan(self, parsed: ParsedText, positions: Sequence[int], most_passes: int) -> list[Pass]:
        """Deal the words into passes, so that each keeps most of its context."""
        if not positions:
            return []
        most_in_a_pass = max(MASKED * len(parsed.text), 1)
        count = min(most_passes, ceil(len(positions) / most_in_a_pass))
        spans = parsed.text.current_spans()
        (pieces,) = self._lm.reader.pieces([parsed.text.string])
        return pieces.groups({position: spans[position] for position in positions}, count)

    def judge(self, texts: Sequence[ParsedText], plans: Sequence[list[Pass]], *, proposes: bool) -> list[Judged]:
        passes = [(number, positions) for number, plan in enumerate(plans) for positions in plan]
        questions = [self._question(texts[number], positions) for number, positions in passes]
        if proposes:  # two questions about the same masks share a pass
            questions += [replace(question, choices=(), top=LIKELIEST) for question in questions]
        answers = self._lm.ask(questions)

        judged: list[Judged] = [{} for _ in texts]
        for row, (number, positions) in enumerate(passes):
            for place, position in enumerate(positions):
                likeliest = self._likeliest(answers[len(passes) + row][place]) if proposes else {}
                judged[number][position] = self._judged(texts[number], position, answers[row][place], likeliest)
        return judged

    def _question(self, parsed: ParsedText, positions: Pass) -> Question:
        spans = parsed.text.current_spans()
        choices = [(parsed.text.word(position), *parsed.origins[position].words) for position in positions]
        return Question(
            text=parsed.text.string,
            spans=tuple(spans[position] for position in positions),
            hide="word",
            choices=tuple(tuple(self._lm.reader.tokens(word)[0] for word in words) for words in choices),
        )

    def _likeliest(self, guess: Guess) -> dict[str, float]:
        """Whole words, with their log-probabilities."""
        words = map(self._lm.word, guess.tokens[0].tolist())
        return {plain(word): log_prob for word, log_prob in zip(words, guess.log_probs[0].tolist()) if word}

    def _judged(self, parsed: ParsedText, position: int, guess: Guess, likeliest: dict[str, float]) -> Origins:
        word = parsed.text.word(position)
        origins = parsed.origins[position]
        log_probs = guess.log_probs[0]
        if likeliest:
            listed = len(origins.words)
            origins = self._index.with_proposals(plain(word), origins, list(likeliest))
            log_probs = np.append(log_probs, [likeliest[proposed] for proposed in origins.words[listed:]])
        words = [word, *origins.words]
        in_context = features_in_context(
            word=word,
            log_probs=log_probs,
            shares=np.array([self._index.vocabulary.usage.log_share(own) for own in words]),
            is_one_token=np.array([len(self._lm.reader.tokens(own)) == 1 for own in words]),
        )
        features = np.hstack([origins.features, in_context])
        log_odds = self._index.weights.log_odds_in_context(origins.kinds, features)
        return replace(origins, features=features, log_odds=log_odds, total=total_log_odds(log_odds))
