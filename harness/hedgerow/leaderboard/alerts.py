"""The summary of `hedgerow detect`, for the terminal."""

from hedgerow.device.detection import Summary
from hedgerow.leaderboard.document import Grid, terminal
from hedgerow.leaderboard.figures import count, several

SHOWN = 20


def describe(summary: Summary) -> str:
    alerts = several(sum(summary.alerts.values()), "alert")
    classes = ", ".join(f"{name} {number:,}" for name, number in summary.alerts.items())
    rows = [
        [d.address, *map(count, (d.flows, d.alerts_sent, d.alerts_received)), d.commonest or ""]
        for d in summary.devices[:SHOWN]
    ]
    return terminal(
        [
            f"{summary.model}: {alerts} in {several(summary.flows, 'flow')}. {classes}",
            Grid(["Device", "Flows", "Alerts as sender", "Alerts as target", "Commonest"], rows),
            f"These are the {SHOWN} devices with the most alerts." * (len(summary.devices) > SHOWN),
        ]
    )
