# Checked views of any object that has a buffer. They are not in types.pxd, because they are slow to compile.

ctypedef const unsigned char[::1] byte_array
ctypedef const long long[::1] integer_array
ctypedef const unsigned long long[::1] word_array
