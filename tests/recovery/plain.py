"""The field scenario again, in plain Python from the manual: a check, and a peer to time."""

WAIT, ISOLATE, ROLLBACK, REROUTE = range(4)


def luck(episodes):
    """By episode: its compute, and by step whether a command arrives, an attack, and two scores."""
    by_step = episodes.arrives, episodes.attack, episodes.benign_score, episodes.attack_score
    columns = (each.T.tolist() for each in by_step)
    return list(zip(episodes.compute.tolist(), *columns, strict=True))


def play(scenario, decide, compute, arrives, attack, benign_score, attack_score):
    """One episode's tally, for a policy that is a function of the score."""
    condition, work, attacked = "healthy", 0, False
    cost = downtime = attacks = recovery_time = needless = 0
    steps, command, backup = scenario.steps, scenario.command, scenario.backup
    for time, arrived in enumerate(arrives):
        if condition == "healthy":
            if time >= steps:
                break
            action = decide(benign_score[time])
        else:
            action = decide(attack_score[time] if condition == "compromised" else 0.0)
            downtime += 1
            recovery_time += attacked
            if not (arrived and action == REROUTE):
                cost += scenario.downtime
            if condition == "compromised":
                cost += scenario.damage
        if action != WAIT:
            cost += command
            if arrived and action == REROUTE:
                cost += backup
        if condition == "recovering":
            condition, attacked = "healthy", False
            continue
        if arrived and action in (ISOLATE, ROLLBACK):
            needless += condition == "healthy" and not work
            if action == ISOLATE:
                condition = "isolated"
            elif not work:
                work = 3
                cost += scenario.rollback
        if work:
            work = max(work - compute, 0)
            if not work:
                condition = "recovering"
        if condition == "healthy" and attack[time]:
            condition, attacked = "compromised", True
            attacks += 1
    return cost, downtime, attacks, recovery_time, needless, condition != "healthy"
