"""Reading a decimal so that it is rounded only once."""

import math
from decimal import Decimal


def rounded_to_odd(text: str) -> float:
    """A float64 that rounds to float32, or to anything narrower, as the decimal itself does.

    The nearest float64 will not do: it may be a tie between two float32 values when the decimal
    is not. A float64 whose last bit is set is never such a tie.
    """
    nearest = float(text)
    if nearest == 0 or math.isinf(nearest) or nearest / math.ulp(nearest) % 2:
        return nearest
    exact, rounded = Decimal(text), Decimal.from_float(nearest)
    if exact == rounded:
        return nearest
    return math.nextafter(nearest, math.inf if exact > rounded else -math.inf)
