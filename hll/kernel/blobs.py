"""A value, its name and its index, in one allocation.

    | header, 14 bytes | name | index | value | spare |

The owner (a slot of the key table, or a library object) holds the only pointer. Functions that may move a blob take
that pointer's address. The index is what a sketch keeps beside its bytes to be fast; most blobs have none. The spare
room follows from the other sizes, so it is not stored.
"""

import cython
from cython import NULL, Py_ssize_t, cast, declare, p_uchar, p_void, pointer
from cython.cimports.libc.string import memcpy, memmove

from hll.kernel import memory

if not cython.compiled:
    from hll.kernel.types import FORMS, SANITIZED, UNCHECKED, Blob, leading_zeros

NAME_OFFSET = declare(cython.const[Py_ssize_t], 14)

_blobs_by_form = declare("Py_ssize_t[FORMS]")
_bytes_by_form = declare("Py_ssize_t[FORMS]")


def allocate(name: p_uchar, name_size: Py_ssize_t, size: Py_ssize_t, form: Py_ssize_t) -> Blob:
    """Return a blob whose value the caller must fill in."""
    blob: Blob = cast(Blob, memory.allocate(_capacity(name_size, 0, size)))
    blob.size, blob.name_size, blob.stamp, blob.form, blob.index_words = size, name_size, 0, form, 0
    if name_size:
        memcpy(blob.name, name, name_size)
    _tally(blob, 1)
    return blob


def release(blob: Blob) -> None:
    _tally(blob, -1)
    memory.release(cast(p_void, blob), _capacity(blob.name_size, blob.index_words, blob.size))


def replace(owner: pointer[Blob], successor: Blob) -> None:
    successor.stamp = owner[0].stamp
    release(owner[0])
    owner[0] = successor


def value(blob: Blob) -> p_uchar:
    return blob.name + blob.name_size + 4 * blob.index_words


def resize(owner: pointer[Blob], size: Py_ssize_t) -> None:
    """Cut the value short, or lengthen it by bytes that the caller must fill in."""
    _reshape(owner, owner[0].index_words, size)


def index(blob: Blob) -> p_void:
    """Return the index, an aligned array of 32-bit words, or NULL."""
    if blob.index_words == 0:
        return cast(p_void, NULL)
    return cast(p_uchar, blob) + ((NAME_OFFSET + blob.name_size + 3) & ~3)


def index_length(blob: Blob) -> Py_ssize_t:
    return max(blob.index_words - 1, 0)


def set_index_length(owner: pointer[Blob], length: Py_ssize_t) -> None:
    """Make room for an index of up to 254 words, which the caller must fill in."""
    blob: Blob = owner[0]
    old_words: Py_ssize_t = blob.index_words
    words: Py_ssize_t = length + 1 if length else 0  # the extra word pays for alignment
    if words < old_words:
        memmove(value(blob) - 4 * (old_words - words), value(blob), blob.size)
    _reshape(owner, words, blob.size)
    blob = owner[0]
    if words > old_words:
        memmove(value(blob), value(blob) - 4 * (words - old_words), blob.size)


def set_form(blob: Blob, form: Py_ssize_t) -> None:
    _tally(blob, -1)
    blob.form = form
    _tally(blob, 1)


def footprint(blob: Blob) -> Py_ssize_t:
    return memory.footprint(_capacity(blob.name_size, blob.index_words, blob.size))


def census(form: Py_ssize_t) -> tuple[int, int]:
    """Return how many blobs of a form exist, and the bytes that they hold."""
    if not 0 <= form < FORMS:
        raise ValueError("no such form")
    return _blobs_by_form[form], _bytes_by_form[form]


def _capacity(name_size: Py_ssize_t, index_words: Py_ssize_t, size: Py_ssize_t) -> Py_ssize_t:
    """Round up by at most 16 bytes or 3%, so that a growing value seldom moves."""
    needed: Py_ssize_t = NAME_OFFSET + name_size + 4 * index_words + size
    step: Py_ssize_t = 1 << (63 - leading_zeros(needed >> 5 | 16))
    return needed if SANITIZED else (needed + step - 1) & -step


def _reshape(owner: pointer[Blob], index_words: Py_ssize_t, size: Py_ssize_t) -> None:
    blob: Blob = owner[0]
    old_capacity: Py_ssize_t = _capacity(blob.name_size, blob.index_words, blob.size)
    capacity: Py_ssize_t = _capacity(blob.name_size, index_words, size)
    if capacity != old_capacity:
        blob = owner[0] = cast(Blob, memory.reallocate(cast(p_void, blob), old_capacity, capacity))
        _bytes_by_form[blob.form & ~UNCHECKED] += memory.footprint(capacity) - memory.footprint(old_capacity)
    blob.index_words, blob.size = index_words, size


def _tally(blob: Blob, sign: Py_ssize_t) -> None:
    _blobs_by_form[blob.form & ~UNCHECKED] += sign
    _bytes_by_form[blob.form & ~UNCHECKED] += sign * footprint(blob)
