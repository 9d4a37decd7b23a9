"""Open the built-in lexicon, or a user's in any of the usual formats."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

from unswap.core.text import WORD, plain
from unswap.data.streams import ending, lines_of, open_text, read_whole
from unswap.errors import InputError
from unswap.language.language import Language
from unswap.language.languages import DEFAULT_LANGUAGE, open_language
from unswap.language.lexicon import FORMAT, Lexicon, WordTable, WordVectors


def load_lexicon(source: str | Path | Lexicon | None = None, language: str | Language = DEFAULT_LANGUAGE) -> Lexicon:
    """Open a lexicon, which says which words may stand in for which.

    Args:
        source: A file from `unswap lexicon build`; GloVe, word2vec or counter-fitted text, also compressed; or a JSON
            table of replacements. None gives the built-in lexicon.
        language: Whose built-in lexicon to give: a code or a `Language`.

    Example:
        (near,) = unswap.load_lexicon().neighbors(["terrible"])
        word, cosine = near[0]
    """
    if source is None:
        return _built_in(open_language(language).lexicon_path)
    if not isinstance(source, str | Path):
        return source
    try:
        return _read(Path(source), Path(source).name)
    except InputError:
        raise
    except (OSError, EOFError, ValueError, RecursionError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read the lexicon {source}: {getattr(error, 'strerror', None) or error}.") from error


def load_vectors(source: str | Path | Lexicon | None, language: Language, *, needed_by: str) -> WordVectors:
    lexicon = load_lexicon(source, language)
    if not isinstance(lexicon, WordVectors):
        raise InputError(f"{needed_by} needs word vectors, and {lexicon.name} is a table of replacements.")
    return lexicon


def is_built_in(lexicon: Lexicon) -> bool:
    return lexicon.name.startswith("built-in (")


@cache
def _built_in(path: Path) -> Lexicon:
    return _read(path, "built-in")


def _read(path: Path, name: str) -> Lexicon:
    with path.open("rb") as stream:
        name = f"{name} ({hashlib.file_digest(stream, 'sha256').hexdigest()[:8]})"
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            files = [member for member in archive.namelist() if not member.endswith("/")]
            members = [member for member in files if not member.startswith("__MACOSX")]
            if "format.npy" in members:
                return _built(path, name)
            if len(members) != 1:
                raise InputError(f"{path} holds several files ({', '.join(members)}). Unpack the one to use.")
            return _from_lines(lines_of(io.TextIOWrapper(archive.open(members[0]), encoding="utf-8-sig")), name)
    with open_text(path) as stream:
        if ending(path) == ".json":
            return _from_json(json.loads(read_whole(stream, path)), name)
        return _from_lines(lines_of(stream), name)


def _built(path: Path, name: str) -> WordVectors:
    with np.load(path, allow_pickle=False) as arrays:
        if arrays["format"] > FORMAT:
            raise InputError(f"{path} was built by a newer unswap. Upgrade to read it.")
        return WordVectors(name, arrays["words"].tobytes().decode().split("\n"), arrays["vectors"])


def _from_json(table: object, name: str) -> WordTable:
    wrong_shape = ValueError('it must map each word to a list of replacements, as in {"good": ["fine"]}')
    if not isinstance(table, dict) or not table:
        raise wrong_shape
    replacements = {}
    for word, given in table.items():
        others = [given] if isinstance(given, str) else given
        if not isinstance(others, list) or not all(isinstance(other, str) for other in others):
            raise wrong_shape
        replacements[word.strip()] = [other.strip() for other in others]
    return WordTable(name, replacements)


def _from_lines(lines: Iterable[str], name: str) -> WordVectors:
    """Words are kept in lower case; where a file has several cases, the lower-case vector wins."""
    vectors: dict[str, np.ndarray] = {}
    width = 0
    for number, line in enumerate(lines, 1):
        word, *values = line.split() or [""]
        if not width and len(values) > 1:  # word2vec opens with two counts
            width = len(values)
        is_another_case = plain(word) in vectors and not word.islower()
        if not width or not WORD.fullmatch(word) or is_another_case:
            continue
        if len(values) < width:
            raise ValueError(f"line {number} has {len(values)} numbers where the others have {width}")
        if len(values) == width:  # GloVe has a few phrases with spaces
            vectors[plain(word)] = np.array(values, np.float32)
    if len(vectors) < 2 or not all(np.isfinite(vector).all() for vector in vectors.values()):
        raise ValueError("each line must hold a word and then its numbers")
    return WordVectors(name, list(vectors), np.stack(list(vectors.values())))
