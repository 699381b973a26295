"""`--context-pressure`: how much filler takes a given share of this server's context."""

from dataclasses import replace

from callproof import errors
from callproof._model.messages import Refusal
from callproof._model.options import Options
from callproof._model.settings import Filler
from callproof._play.filler import small_talk
from callproof._wire.endpoint import HELLO, Endpoint
from callproof._wire.failures import Failure

_SAMPLE_SENTENCES = 40
_ROOM_PER_SENTENCE = 25  # tokens; more than a tokenizer needs, so that the sample fits
_MOST_PER_SENTENCE = 100
_TOLERANCE = 0.1


async def fit_filler(endpoint: Endpoint, share: float, context: int | None, seed: int) -> Filler:
    """Sized and then measured by the server's own token counts, since tokenizers differ."""
    if not context:
        raise errors.InvalidInputError(
            "The server does not tell its context size. Give it with --context-size."
        )
    wanted, bare = share * context, await _prompt_tokens(endpoint, seed, 0)
    sample = min(_SAMPLE_SENTENCES, max(1, int(wanted) // _ROOM_PER_SENTENCE))
    sample_tokens = await _prompt_tokens(endpoint, seed, sample) - bare
    if sample_tokens < sample:
        raise errors.InvalidInputError("The server's token counts do not follow the prompt.")
    sentences = max(1, round(sample * wanted / sample_tokens))
    tokens = await _prompt_tokens(endpoint, seed, sentences) - bare
    if not _is_near(tokens, wanted):
        raise errors.InvalidInputError(
            f"The server counted {tokens:,} tokens of filler where {wanted:,.0f} were sent, "
            "so it may be cutting prompts. Check --context-size."
        )
    return Filler(seed, sentences, tokens, context)


def _is_near(tokens: int, wanted: float) -> bool:
    return abs(tokens - wanted) <= max(_TOLERANCE * wanted, 2 * _ROOM_PER_SENTENCE)


def filler_problem(filler: Filler | None, options: Options, context: int | None) -> str | None:
    """Why a stored run's filler is not what its flags ask for. `context` is the server's."""
    share, context = options.context_pressure, options.context_size or context
    if not filler:
        return f"It states --context-pressure {share}, but no filler was sent." if share else None
    is_asked_for = (filler.context_size, filler.seed) == (context, options.seed or 0)
    # A tokenizer may take a token for each letter, and a template some for each message.
    is_possible = filler.tokens <= _MOST_PER_SENTENCE * (filler.sentences + 1)
    if share and is_asked_for and is_possible and _is_near(filler.tokens, share * (context or 0)):
        return None
    return (
        f"Its filler of {filler.sentences:,} sentences is not what --context-pressure {share} "
        f"gives in a context of {context}."
    )


async def _prompt_tokens(endpoint: Endpoint, seed: int, sentences: int) -> int:
    prompt = replace(HELLO, messages=[*small_talk(seed, sentences), *HELLO.messages])
    try:
        reply = (await endpoint.ask(prompt)).reply
    except Failure as failure:
        raise failure.fatal() from None
    if isinstance(reply, Refusal):
        raise errors.InvalidInputError(f"The filler does not fit. {reply.message}")
    if (tokens := reply.usage.prompt_tokens) is None:
        raise errors.InvalidInputError("--context-pressure needs a server that reports usage.")
    return int(tokens)
