"""`--context-pressure`: how much filler takes a given share of this server's context."""

from callproof import errors
from callproof._connect.endpoint import Endpoint
from callproof._connect.failures import Failure
from callproof._json import Object
from callproof._run.filler import behind_filler
from callproof._run.target import WARM_UP, endpoint_error

_SAMPLE_SENTENCES = 40
_TOLERANCE = 0.1


async def fit_filler(
    endpoint: Endpoint, share: float, context_size: int | None, seed: int
) -> Object:
    """Sized and then measured by the server's own token counts, since tokenizers differ."""
    if not context_size:
        raise errors.InvalidInputError(
            "The server does not tell its context size. Give it with --context-size."
        )
    wanted = share * context_size
    bare = await _prompt_tokens(endpoint, None)
    filler = {"seed": seed, "sentences": min(_SAMPLE_SENTENCES, max(1, int(wanted) // 25))}
    for _ in range(3):
        tokens = await _prompt_tokens(endpoint, filler) - bare
        if abs(tokens - wanted) <= max(_TOLERANCE / 5 * wanted, 30):
            break
        if tokens < filler["sentences"]:
            raise errors.InvalidInputError("The server's token counts do not follow the prompt.")
        sized, filler = (
            filler,
            filler | {"sentences": max(1, int(filler["sentences"] * wanted / tokens))},
        )
    else:
        filler = sized
        if abs(tokens - wanted) > _TOLERANCE * wanted:
            raise errors.InvalidInputError(
                f"The server counted {tokens:,} tokens of filler where {wanted:,.0f} were wanted, "
                "so it may be cutting prompts. Check --context-size."
            )
    return filler | {"tokens": tokens, "context_size": context_size}


async def _prompt_tokens(endpoint: Endpoint, filler: Object | None) -> int:
    try:
        exchange = await endpoint.chat(behind_filler(WARM_UP, filler))
    except Failure as failure:
        raise endpoint_error(failure) from None
    if exchange.reply is None:
        raise errors.InvalidInputError(f"The filler does not fit. {exchange.refusal[1]}")
    if (tokens := exchange.count("usage", "prompt_tokens")) is None:
        raise errors.InvalidInputError("--context-pressure needs a server that reports usage.")
    return int(tokens)
