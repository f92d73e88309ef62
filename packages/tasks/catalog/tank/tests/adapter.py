from table import Seat, Table, ranks

# The referee's message about a bot that exited begins with these words.
EXITED = "进程已退出"


def play(table: Table) -> dict:
    core, engine = table.load("core.py"), table.load("engine.py")
    if core.BUDGET_KIND != "cpu":
        raise SystemExit("this system has no CPU clock for another process")
    # The referee's own meter would read the sandbox's client, which is always idle.
    core.meter_read = lambda bot: bot.cpu_millis()
    try:
        result, replay = core.run_match(engine.Game, [[bot] for bot in table.bots], table.names, table.seed)
    finally:
        engine.shutdown()
    core.save_replay(replay, table.replay)
    return result


def seat(rank: int, bot: dict) -> Seat:
    forfeit = bot["dead"] and ("crashed" if bot["dead"].startswith(EXITED) else "faults")
    return Seat(rank, bot["timeouts"], bot["illegal"], forfeit)


def read(result: dict) -> list[Seat]:
    return list(map(seat, ranks(result["score"]), result["bots"]))
