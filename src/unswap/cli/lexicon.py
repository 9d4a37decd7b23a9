"""`unswap lexicon`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

from unswap.cli import options as shared
from unswap.errors import InputError
from unswap.language.languages import DEFAULT_LANGUAGE

app = Typer(no_args_is_help=True, help="Build a lexicon, or look a word up in one.")


@app.command("neighbors", no_args_is_help=True)
def neighbors_command(
    word: Annotated[str, Argument()],
    lexicon: Annotated[Path | None, Option(help="A lexicon in place of the built-in one.")] = None,
    n: Annotated[int, Option("-n", min=1, max=50, help="How many to show.")] = 20,
    language: Annotated[str, Option(help="Whose built-in lexicon to use.")] = DEFAULT_LANGUAGE,
) -> None:
    """Show a word's nearest words and their cosines."""
    from unswap.cli.console import say
    from unswap.language.load import load_lexicon
    from unswap.results.report.terminal import visible

    words = load_lexicon(lexicon, language)
    if word not in words:
        raise InputError(f"{word!r} is not in the lexicon {words.name}.")
    say(f"Lexicon: {words.name}")
    for other, cosine in words.neighbors([word])[0][:n]:
        echo(f"{visible(other)}\t{cosine:.3f}")


@app.command("build", no_args_is_help=True)
def build_command(
    out: Annotated[Path, Option(help="The new lexicon, such as domain.npz.")],
    words: Annotated[str | None, Option(help="A list of words, or a file of texts, whose words to add.")] = None,
    text_column: shared.TextColumn = None,
    vectors: Annotated[Path | None, Option(help="GloVe or word2vec text to start from, beside the encoder.")] = None,
    wordnet: Annotated[Path, Option(help="The folder of WordNet's data files.")] = Path("/usr/share/wordnet"),
    encoder: Annotated[str | None, Option(help="The sentence encoder that embeds each word.")] = None,
    device: shared.Device = None,
) -> None:
    """Counter-fit English word vectors to WordNet's synonyms and antonyms."""
    from unswap.cli.console import say
    from unswap.core.text import last_field
    from unswap.language.build.vectors import build as build_vectors
    from unswap.language.build.vectors import common_words
    from unswap.language.build.wordnet_source import Database
    from unswap.language.english.language import ENGLISH
    from unswap.language.load import load_vectors

    if out.exists():
        raise InputError(f"{out} exists. Choose another --out, or delete it.")
    wanted: set[str] = set()
    if words:
        table = shared.table_from(words, {"text_column": text_column}, labelled=False)
        for row in table.rows:
            wanted.update(ENGLISH.word_pattern.findall(last_field(table.columns.input(row))))
    database = Database(wordnet)
    known = load_vectors(vectors, ENGLISH, needed_by="Building a lexicon")

    from unswap.models.similarity import sentence_encoder

    model = sentence_encoder(**shared.present(name=encoder, device=device))
    wanted |= common_words(model.runner.tokenizer.get_vocab()) if vectors else set(known.words)
    say("Embedding and fitting the words; this takes a minute or two.")
    built = build_vectors(database, model.embed, wanted, known if vectors else None)
    built.save(out)
    say(f"Saved {len(built.words):,} words in {out}.")
