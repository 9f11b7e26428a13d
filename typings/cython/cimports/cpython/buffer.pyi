from cython import p_void, pointer

PyBUF_READ: int
PyBUF_SIMPLE: int

class Py_buffer:
    buf: p_void
    len: int

def PyBuffer_Release(view: pointer[Py_buffer]) -> None: ...
def PyObject_GetBuffer(exporter: object, view: pointer[Py_buffer], flags: int) -> None: ...
