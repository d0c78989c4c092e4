"""What tokens cost, for the programs that do not say. The table comes with its library, and nothing is fetched."""

from contextlib import suppress
from dataclasses import dataclass


@dataclass(frozen=True)
class Usage:
    model: str
    sent: int  # with those that were cached
    cached: int
    received: int


def price(usage: Usage, usual_model: str) -> float:
    """In US dollars. A model that the table lacks is taken to cost what the program's usual one does."""
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.sent, cache_read_tokens=min(usage.cached, usage.sent), output_tokens=usage.received
    )
    with suppress(LookupError):
        return float(genai_prices.calc_price(tokens, usage.model.rpartition("/")[2]).total_price)
    return float(genai_prices.calc_price(tokens, usual_model).total_price)
