"""Words that several messages share."""


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """As in "1 visit" and "2 visits"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number} {plural or noun + 's'}"
