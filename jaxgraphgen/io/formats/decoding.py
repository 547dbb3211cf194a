"""Character decoding, through charset-normalizer."""

import math

import charset_normalizer

from jaxgraphgen.errors import InputError

# The encodings that are detected, and their names in notes.
_ENCODING_NAMES = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
# How unnatural decoded text may look. A lower value rejects odd ids; a higher one takes Cyrillic
# and Chinese code pages for Windows-1252.
_MAX_MESS_RATIO = 0.5


def transcode_to_utf8(
    data: bytes, file_name: str, encoding: str | None = None
) -> tuple[bytes, str]:
    """Decode text, and normalize its encoding and line endings.

    Args:
        data: The content of a file.
        file_name: The name to use in messages.
        encoding: The encoding of `data`. By default UTF-8, UTF-16 or Windows-1252 is detected.

    Returns:
        The text as UTF-8, without byte order marks and with a line feed at the end of every line,
        and the name of the original encoding.

    Raises:
        InputError: If `data` is not valid in the encoding, or contains NUL characters.
    """
    matches = charset_normalizer.from_bytes(
        data,
        cp_isolation=[encoding] if encoding else list(_ENCODING_NAMES),
        threshold=math.inf if encoding else _MAX_MESS_RATIO,
    )
    # Not `best()`: on a few rows of ids, its score can favor garbled Windows-1252 over valid UTF-8.
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match):
        expected = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise InputError(
            f"{file_name} is not text in {expected}: it has NULs, or bytes of another encoding. "
            "Save it as UTF-8, or name its encoding with --encoding, such as cp1251 or gbk."
        )
    # Concatenated files have byte order marks in the middle.
    utf8 = str(match).replace("\ufeff", "").encode()
    if b"\r" in utf8:
        utf8 = utf8.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not utf8.endswith(b"\n"):
        utf8 += b"\n"
    return utf8, _ENCODING_NAMES.get(match.encoding, match.encoding)
