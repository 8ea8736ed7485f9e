from pi_sdk import Extension

kept: list[bytes] = []


def spin() -> None:
    any(iter(int, 1))


def hoard() -> None:
    while True:
        kept.append(bytes(1 << 20))


@Extension.instance.tool
def runaway(how: str) -> None:
    """Never return."""
    chosen = spin if how == "spin" else hoard
    chosen()
