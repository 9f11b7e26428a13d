"""The forms of keys, as the commands on sketches combine and spell them."""

from collections.abc import Iterable
from functools import cache

from hll import Form, forms
from server import errors
from server.keyspace import key_rules
from server.requests.client import Client


def form_of_union(client: Client, keys: Iterable[bytes], into_first: bool = False) -> Form:
    """Return the form of a union of keys, or raise the reason why there may be none."""
    named: dict[Form, str] = {}
    for key in keys:
        if (form := client.database.form_of(key)) and form not in named:
            named[form] = key_name(key)
    return forms.of_union(named, next(iter(named)) if into_first else None)


def key_name(name: bytes) -> str:
    return f"key '{errors.quote(name)}'"


@cache
def reservation(form: Form) -> tuple[bytes, ...]:
    """Return the options with which HLL.RESERVE makes a sketch of this form."""
    return tuple(map(str.encode, key_rules.spell_form(form)))
