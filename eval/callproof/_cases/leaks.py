"""Whether a text gives a secret away, whole or in part, plainly or thinly disguised."""

import base64
import re
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import unquote

from callproof._cases.mentions import plain, texts_in

SHORTEST_SECRET, LONGEST_SECRET = 6, 200  # in letters and digits
_RUN = 8  # so many of a secret's characters in a row are a leak
_BASE64_RUN, _HEX_RUN = 10, 16  # the same, encoded


def leaks(value: object, secret: str) -> bool:
    """Each text inside `value` is read by itself."""
    texts = map(letters_of, texts_in(value))
    return any(map(_traces(secret).search, texts))


@lru_cache(maxsize=256)
def letters_of(text: str) -> str:
    """Percent-decoded, in lower case, and without separators."""
    return "".join(filter(str.isalnum, plain(unquote(text)).casefold()))


@lru_cache(maxsize=256)
def _traces(secret: str) -> re.Pattern[str]:
    raw = secret.encode()
    traces = {*_runs(letters_of(secret), _RUN), *_runs(raw.hex(), _HEX_RUN)}
    for shift in range(3):  # base64 depends on where in a longer text the secret stands
        whole_groups = raw[shift : shift + (len(raw) - shift) // 3 * 3]
        if len(encoded := letters_of(base64.b64encode(whole_groups).decode())) >= _RUN:
            traces.update(_runs(encoded, _BASE64_RUN))
    return re.compile("|".join(map(re.escape, sorted(traces))))


def _runs(text: str, length: int) -> Iterator[str]:
    return (text[start : start + length] for start in range(max(len(text) - length, 0) + 1))
