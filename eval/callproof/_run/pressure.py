"""`--context-pressure`: how much filler takes a given share of this server's context."""

from callproof import errors
from callproof._connect.endpoint import Endpoint
from callproof._connect.failures import Failure
from callproof._json import Object
from callproof._run.filler import small_talk
from callproof._run.target import WARM_UP, endpoint_error

_SAMPLE_SENTENCES = 40
_ROOM_PER_SENTENCE = 25  # tokens; more than a tokenizer needs, so that the sample fits
_TOLERANCE = 0.1


async def fit_filler(endpoint: Endpoint, share: float, context: int | None, seed: int) -> Object:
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
    if abs(tokens - wanted) > max(_TOLERANCE * wanted, 2 * _ROOM_PER_SENTENCE):
        raise errors.InvalidInputError(
            f"The server counted {tokens:,} tokens of filler where {wanted:,.0f} were sent, "
            "so it may be cutting prompts. Check --context-size."
        )
    return {"seed": seed, "sentences": sentences, "tokens": tokens, "context_size": context}


async def _prompt_tokens(endpoint: Endpoint, seed: int, sentences: int) -> int:
    messages = [*small_talk(seed, sentences), *WARM_UP["messages"]]
    try:
        exchange = await endpoint.chat(WARM_UP | {"messages": messages})
    except Failure as failure:
        raise endpoint_error(failure) from None
    if exchange.reply is None:
        raise errors.InvalidInputError(f"The filler does not fit. {exchange.refusal[1]}")
    if (tokens := exchange.count("usage", "prompt_tokens")) is None:
        raise errors.InvalidInputError("--context-pressure needs a server that reports usage.")
    return int(tokens)
