"""The evidence that a word was made from an origin. A field's name is that of its weights in channel.json.

A share is the logarithm of a word's share of all text. A field holds one value for the word, or one for each origin.
"""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from unswap.repairs.noisy_channel.vocabulary import Vocabulary

# Past each of these, a second weight lets the evidence bend.
_COMMON_WORD = -11
_COMMON_ORIGIN = -9
_NEAR = 0.55


class FeaturesAlone(NamedTuple):
    """Those that need no context."""

    constant: ArrayLike
    word_share: ArrayLike
    word_share_if_common: ArrayLike
    word_unseen: ArrayLike
    word_in_wordnet: ArrayLike
    word_is_stop: ArrayLike
    word_length: ArrayLike
    origin_share: ArrayLike
    origin_share_if_common: ArrayLike
    origin_is_stop: ArrayLike
    origin_in_wordnet: ArrayLike
    cosine: ArrayLike
    cosine_if_near: ArrayLike
    wordnet_synonyms: ArrayLike
    same_tag: ArrayLike
    no_new_letter: ArrayLike


class FeaturesInContext(NamedTuple):
    """Those from a masked language model. A fit is how much likelier the context makes a word of one token."""

    word_fit: ArrayLike
    word_fit_if_poor: ArrayLike
    word_in_pieces: ArrayLike
    first_piece_fit: ArrayLike
    origin_fit: ArrayLike
    origin_in_pieces: ArrayLike
    capitalised: ArrayLike


def features_alone(
    word: str, origins: Sequence[str], cosines: np.ndarray, synonyms: set[str], vocabulary: Vocabulary
) -> np.ndarray:
    """A row for each origin. `synonyms` are the words that share a sense with `word` in WordNet."""
    usage = vocabulary.usage
    wordnet = vocabulary.wordnet
    stop_words = vocabulary.language.stop_words
    word_share = sum(map(usage.log_share, word.split(" ")))
    word_tags = wordnet.tags(word)
    origin_shares = np.array([usage.log_share(origin) for origin in origins])
    cosines = np.nan_to_num(cosines)
    features = FeaturesAlone(
        constant=1,
        word_share=word_share,
        word_share_if_common=max(word_share - _COMMON_WORD, 0),
        word_unseen=word not in usage,
        word_in_wordnet=word in wordnet,
        word_is_stop=word in stop_words,
        word_length=log(len(word)),
        origin_share=origin_shares,
        origin_share_if_common=np.maximum(origin_shares - _COMMON_ORIGIN, 0),
        origin_is_stop=[origin in stop_words for origin in origins],
        origin_in_wordnet=[origin in wordnet for origin in origins],
        cosine=cosines,
        cosine_if_near=np.maximum(cosines - _NEAR, 0),
        wordnet_synonyms=[origin in synonyms for origin in origins],
        same_tag=[bool(word_tags & wordnet.tags(origin)) for origin in origins],
        no_new_letter=[_has_no_new_letter(word, origin) for origin in origins],
    )
    return _as_rows(features, len(origins), np.float32)


def features_in_context(word: str, log_probs: np.ndarray, shares: np.ndarray, is_one_token: np.ndarray) -> np.ndarray:
    """A row for each origin. Each array has the word's value, and then those of its origins."""
    fits = np.where(is_one_token, log_probs - shares, 0)
    features = FeaturesInContext(
        word_fit=fits[0],
        word_fit_if_poor=min(fits[0], 0),
        word_in_pieces=not is_one_token[0],
        first_piece_fit=0 if is_one_token[0] else log_probs[0],
        origin_fit=fits[1:],
        origin_in_pieces=~is_one_token[1:],
        capitalised=word[0].isupper(),
    )
    return _as_rows(features, len(fits) - 1, np.float64)


def _has_no_new_letter(word: str, origin: str) -> bool:
    """Whether the slip was a lost letter or a swapped pair."""
    return len(origin) > len(word) or (len(origin) == len(word) and sorted(origin) == sorted(word))


def _as_rows(columns: Sequence[ArrayLike], count: int, dtype: DTypeLike) -> np.ndarray:
    rows = np.empty((count, len(columns)), dtype)
    for index, column in enumerate(columns):
        rows[:, index] = column
    return rows
