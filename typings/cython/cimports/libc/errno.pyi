errno: int
ERANGE: int
