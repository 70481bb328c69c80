"""What a soak counts."""

from collections import Counter

DAMAGE = ("orphans", "duplicates", "stuck jobs", "missing or wrong objects", "other failures")


def report(figures: Counter[str]) -> bool:
    """Prints the figures, and says whether there was no damage."""
    for name in (*sorted(figures.keys() - set(DAMAGE)), *DAMAGE):
        print(f"{figures[name]:6}  {name}")
    return not any(figures[name] for name in DAMAGE)
