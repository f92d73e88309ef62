from table import Seat, Table, ranks

# The referee's messages about a bot begin with these words.
NOT_STARTED, EXITED, LATE, ILLEGAL = "无法启动", "进程已退出", "超时", "输出"


def play(table: Table) -> dict:
    core, engine = table.load("core.py"), table.load("engine.py")

    class RepeatableGame(engine.Game):
        """Left to itself, the engine places the flags anew in every game."""

        def __init__(self, teams: int, seed: int) -> None:
            super().__init__(teams, seed, flag_seed=table.secret)

    result, replay = core.run_match(RepeatableGame, [[bot] for bot in table.bots], table.names, table.seed)
    core.save_replay(replay, table.replay)
    return result


def seat(rank: int, bot: dict) -> Seat:
    dead, faults = bot["dead"], [text for _, text in bot["faults"]]
    if dead and dead.startswith(NOT_STARTED):
        raise SystemExit("a bot could not be started")
    late, illegal = (sum(text.startswith(kind) for text in faults) for kind in (LATE, ILLEGAL))
    return Seat(rank, late, illegal, dead and ("crashed" if dead.startswith(EXITED) else "faults"))


def read(result: dict) -> list[Seat]:
    return list(map(seat, ranks(result["score"]), result["bots"]))
