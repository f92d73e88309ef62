from table import Seat, Table

LATE = {"timeout", "timing"}
ILLEGAL = {"protocol", "io:stdout_line_too_long", "io:Full while reading stdout"}


def play(table: Table) -> dict:
    labels = [f"{name}={bot}" for name, bot in zip(table.names, table.bots, strict=True)]
    return table.load("engine/arena.py").play(labels, table.seed, table.replay)


def read(result: dict) -> list[Seat]:
    if not result["valid_for_scoring"]:
        raise SystemExit("a bot could not be started")
    # One fault puts a bot out, so no bot has a second.
    faults = {fault["player"]: fault["error"] for fault in result["diagnostics"]}

    def seat(rank: int, fault: str | None) -> Seat:
        forfeit = fault and ("faults" if fault in LATE | ILLEGAL else "crashed")
        return Seat(rank, int(fault in LATE), int(fault in ILLEGAL), forfeit)

    return [seat(rank, faults.get(player)) for player, rank in enumerate(result["ranks"])]
