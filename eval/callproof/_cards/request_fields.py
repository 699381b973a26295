"""Which of a card's extra request fields only set sampling."""

import re

from callproof._json_data import dumps
from callproof._wire.secrets import REDACTED

# Other request fields can make a gateway call another host, or a server load a template or file.
_SAMPLING_FIELD = re.compile(
    r"temperature|seed|top_[pk]|min_p|typical_p|top_n_sigma|stop|cache_prompt|parallel_tool_calls"
    r"|(repeat|repetition|presence|frequency)_penalty|repeat_last_n|(mirostat|dry|xtc)(_[a-z_]+)?"
    r"|max_(completion_)?tokens|reasoning(_effort)?|thinking|chat_template_kwargs|verbosity"
)
_WORD = re.compile(r"[\w-]{0,32}", re.ASCII)


def is_sampling(name: str, value: object) -> bool:
    if not _SAMPLING_FIELD.fullmatch(name) or REDACTED in dumps(value):
        return False
    if name == "stop":
        return len(dumps(value)) <= 1000
    if isinstance(value, dict):  # a template's own switches, never a template
        return "chat_template" not in value and all(map(_is_simple, [*value, *value.values()]))
    return _is_simple(value) and not (name.startswith("max_") and isinstance(value, str))


def _is_simple(value: object) -> bool:
    if isinstance(value, str):
        return bool(_WORD.fullmatch(value))
    return value is None or isinstance(value, int | float)
