"""Users' free text, in any script, made fit to store and to compare."""

import hashlib
import unicodedata

from transom_protocol.errors import InputError

MAX_NAME_LENGTH = 200

# Controls, undecodable bytes, and line and paragraph separators.
REFUSED_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
# These reorder the text after them, so a name could disguise the rest of a log line.
BIDI_CONTROLS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def clean(text: str, what: str = "name", max_length: int = MAX_NAME_LENGTH) -> str:
    """Composed (NFC), trimmed and with single spaces."""
    if len(text) > max_length:
        raise InputError(f"the {what} is longer than {max_length} characters")
    for character in "" if text.isprintable() else text.strip():
        if (
            unicodedata.category(character) in REFUSED_CATEGORIES
            or unicodedata.bidirectional(character) in BIDI_CONTROLS
        ):
            raise InputError(f"the {what} {quoted(text)} holds a control character, U+{ord(character):04X}")
    if not folded(text):
        raise InputError(f"the {what} is empty")
    return " ".join(unicodedata.normalize("NFC", text).split())


def quoted(text: str) -> str:
    """For a message. Unlike `repr`, it leaves the joiners and marks of a script or an emoji as they are."""

    def shown(character: str) -> str:
        is_format = unicodedata.category(character) == "Cf"
        is_kept = is_format and unicodedata.bidirectional(character) not in BIDI_CONTROLS
        return character if is_kept or character.isprintable() else repr(character)[1:-1]

    return f"'{''.join(map(shown, text))}'"


def folded(name: str) -> str:
    """Equal for names that differ only in case, spacing, composition or invisible characters."""
    if not name.isprintable():
        name = "".join(character for character in name if unicodedata.category(character) != "Cf")
    return " ".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold()).split())


def digest(name: str) -> str:
    """What is indexed in place of a name, since an index may keep traces of what was deleted from it."""
    return hashlib.sha256(folded(clean(name)).encode()).hexdigest()
