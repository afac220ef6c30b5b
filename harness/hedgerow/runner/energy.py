"""The energy that a job takes to train and to score, by codecarbon, which is kept offline."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path
from time import perf_counter
from typing import Self

from hedgerow.contracts import InputError, suggestion
from hedgerow.data.split import Cut, Split
from hedgerow.leaderboard.board import grouped
from hedgerow.progress import progress, say
from hedgerow.results import store
from hedgerow.results.hardware import Hardware
from hedgerow.results.measures import Energy, Footprint
from hedgerow.results.record import Result
from hedgerow.runner.jobs import Job

SECONDS = 1.0
"""Shorter work is repeated for this long, since the counters are coarse."""
_COUNTERS = re.compile(r"CPU\((Intel Rapl|Intel Power Gadget|Windows Emi)\)")


@dataclass(frozen=True)
class Meter:
    grid: str
    grams_per_kwh: float

    @classmethod
    def of(cls, country: str | None) -> Self:
        """For a country's three-letter code or name, or else for the world's average."""
        if not find_spec("codecarbon"):
            raise InputError(
                "--energy needs the energy extra: pip install -e '.[energy]' in the clone."
            )
        from codecarbon.input import DataSource

        if country is None:
            world = DataSource().get_carbon_intensity_per_source_data()["world_average"]
            return cls("the world's average", world)
        grids = {
            name.casefold(): cls(mix["country_name"], mix["carbon_intensity"])
            for code, mix in DataSource().get_global_energy_mix_data().items()
            if mix.get("carbon_intensity") is not None
            for name in (code, mix["country_name"])
        }
        if country.casefold() not in grids:
            raise InputError(
                f"No grid is known for {country!r}: give a code such as GBR. "
                f"{suggestion(country, grids)}"
            )
        return grids[country.casefold()]

    def add_to(
        self, results: Mapping[Job, Result], cuts: Mapping[Job, Cut], out: Path
    ) -> dict[Job, Result]:
        """Each model's first job is done once more, alone: counters see the whole processor."""
        scored = [job for job, result in results.items() if result.status == "ok"]
        firsts = [
            jobs[0] for jobs in grouped(scored, lambda job: (job.study, job.entrant.model.key))
        ]
        due = [job for job in firsts if getattr(results[job].energy, "grid", None) != self.grid]
        metered = dict(results)
        with progress("Energy", len(due), "job") as bar:
            for job in due:
                if results[job].hardware == Hardware.here():
                    energy = self._measure(job, cuts[job].split())
                    metered[job] = results[job].model_copy(update={"energy": energy})
                    store.save(metered[job], out)
                else:
                    say(f"{job} ran on another machine, so its energy is not measured on this one.")
                bar.update()
        return metered

    def _measure(self, job: Job, split: Split) -> Energy:
        model, fitted = job.entrant.model.plugin, {}

        def fit() -> None:
            fitted["last"] = model.fit(split.problem, split.train, split.validation, job.seed)

        model.prepare()
        training, measured = kwh_per_call(fit)
        rows = cycle(split.test.x[:, None])
        fitted["last"].predict(next(rows))
        scoring, _ = kwh_per_call(lambda: fitted["last"].predict(next(rows)))
        return Energy(
            training=self._footprint(training),
            thousand_predictions=self._footprint(1000 * scoring),
            method="measured" if measured else "estimated",
            grid=self.grid,
        )

    def _footprint(self, kwh: float) -> Footprint:
        return Footprint(kwh=kwh, co2_g=kwh * self.grams_per_kwh)


def kwh_per_call(call: Callable[[], object]) -> tuple[float, bool]:
    """Of the processors, since the memory's is always a guess; and whether it was measured."""
    from codecarbon import OfflineEmissionsTracker

    # Each of these could reach the network if it were left to the user's codecarbon settings.
    tracker = OfflineEmissionsTracker(
        output_methods=[],
        output_handlers=[],
        emissions_endpoint=None,
        live_output_file=None,
        electricitymaps_api_token="",
        use_national_grid_eso_api=False,
        cloud_provider=None,
        cloud_region=None,
        force_carbon_intensity_g_co2e_kwh=0,
        pue=1,
        allow_multiple_runs=True,
        tracking_mode="process",
        log_level="critical",
    )
    with tracker:
        calls, end = 0, perf_counter() + SECONDS
        while not calls or perf_counter() < end:
            call()
            calls += 1
    used = tracker.final_emissions_data
    measured = any(map(_COUNTERS.match, tracker._conf["hardware"]))
    return float(used.cpu_energy + used.gpu_energy) / calls, measured
