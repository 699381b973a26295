"""Every dialect. A family's module lists the `FORMS` it reads and a writer for each dialect."""

from callproof.shim._dialects import (
    deepseek,
    gemma,
    harmony,
    hermes,
    kimi,
    llama,
    mistral,
    pythonic,
    xml,
)
from callproof.shim._dialects._form import Form, Writer

_FAMILIES = (deepseek, gemma, harmony, hermes, kimi, llama, mistral, pythonic, xml)
_FORMS: list[Form] = [form for family in _FAMILIES for form in family.FORMS]

FORMS_BY_OPENER = {
    opener: sorted((form for form in _FORMS if form.opener == opener), key=lambda f: not f.when)
    for opener in dict.fromkeys(form.opener for form in _FORMS)
}
WRITERS: dict[str, Writer] = {
    dialect: write for family in _FAMILIES for dialect, write in family.WRITERS.items()
}
