"""Text from a log stays text, on a terminal or a page."""


def printable(text: str) -> str:
    """Replaces escapes, line breaks and invisible characters."""
    return text if text.isprintable() else "".join(character if character.isprintable() else "?" for character in text)
