"""The tiers by name, the best first. A board signs their places in its own `limits.TIERS`."""

USABLE_TIERS = ("GOLD", "SILVER", "BRONZE")
TIERS = (*USABLE_TIERS, "REJECTED", "UNVERIFIED")


def at_least(tier: str) -> tuple[str, ...]:
    return TIERS[: TIERS.index(tier) + 1]
