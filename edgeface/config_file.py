"""Reading TOML, and putting its mistakes in the user's terms. No message quotes a value, which may be a password."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

import msgspec

from edgeface.errors import UserError

# By a pattern in tomllib's message
_SYNTAX_REMEDIES = {
    "Cannot overwrite|Duplicate": "that key is given twice; remove one, or begin the next camera with [[camera]]",
    "Cannot (declare|mutate|redefine)": "that section is given twice; join the two; a camera's is [[camera]]",
    "Unescaped|hex value|Escaped character": "text with a backslash needs 'single quotes'",
    r"Illegal character '\\n'|Unterminated|Expected \"'\"|invalid character '\\n'": "a closing quote is missing",
    "Unclosed": "a comma or a closing bracket is missing",
    "Expected ']": "a section's name needs its closing bracket",
    "Expected '='|Invalid statement": "write each setting as key = value, and begin a comment with #",
    "Expected newline": "text needs quotes, a decimal needs a point, and each setting needs a line of its own",
    "Invalid value": "text needs quotes, and true and false are in lower case",
}
# By a pattern in msgspec's message
_TYPE_REMEDIES = {
    r"got `object` - at `camera`": "write [[camera]], with two brackets",
    r"Expected `object`, got `array` - at `\w+`": "write that section with single brackets",
    r"Expected `str": "text needs quotes",
    r"Expected `(int|float|bool)[^`]*`, got `str`": "write that value without quotes",
    r"Expected `array": "write a list in [brackets]",
}


def read(path: Path) -> dict[str, Any]:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}; check --config") from error
    if b"\0" in content:
        raise UserError(f"{path} is UTF-16, or no text at all; save it as UTF-8")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8; save it with that encoding") from error
    text = re.sub("\r\n?", "\n", text)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}; {_syntax_remedy(str(error), text)}") from error


def explain(error: msgspec.ValidationError) -> str:
    problem = str(error).replace("Object contains unknown field", "unknown key").replace("`$.", "`")
    return f"{problem}; {_remedy(_TYPE_REMEDIES, problem, 'docs/configuration.md lists the keys')}"


def _syntax_remedy(message: str, text: str) -> str:
    place = re.search(r"at line (\d+)", message)
    line_number = int(place[1]) if place else 0  # 0 for "at end of document", which makes it the last line
    line = text.split("\n")[line_number - 1]
    # What a web page or a word processor puts for a space or a quote, or leaves unseen
    pasted = re.search("[\xa0\u2000-\u200f\u202f\u3000\ufeff“”„‘’`]", line)
    if pasted:
        return f"that line holds a {unicodedata.name(pasted[0]).lower()}; retype it"
    return _remedy(_SYNTAX_REMEDIES, message, "retype that line")


def _remedy(remedies: dict[str, str], message: str, otherwise: str) -> str:
    for pattern, remedy in remedies.items():
        if re.search(pattern, message):
            return remedy
    return otherwise
