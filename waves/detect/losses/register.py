"""Opens and ends losses, and tells each as an alert."""

import numpy as np

from waves.arrays import Flags
from waves.detect.losses.open_losses import Cause
from waves.detect.losses.state import State
from waves.results import Alert, evidence
from waves.timeline import DAY, HOUR, Instant


class Register:
    def __init__(self, state: State, name: str) -> None:
        self._state, self._name = state, name
        # A loss may end and come back within a day, and the last word stands.
        self._told: dict[tuple[int, Instant, Cause], Alert] = {}

    def alerts(self) -> list[Alert]:
        """Those that are open, and those that have ended since the state was unpacked."""
        for sector, slot in np.argwhere(self._state.losses.flow).tolist():
            self._tell(sector, slot, None)
        return list(self._told.values())

    def open(self, sector: int, cause: Cause, flow: float, before: float, onset: Instant, now: Instant) -> int:
        losses = self._state.losses
        slot = losses.vacancy(sector)
        if losses.flow[sector, slot]:
            self._tell(sector, slot, now)
        losses.open((sector, slot), cause, flow, before, self._state.profile.mean[sector], onset, now)
        return slot

    def close(self, sector: int, slot: int, ended_at: Instant) -> None:
        state, started_at = self._state, self._state.losses.started_at[sector, slot]
        self._tell(sector, slot, ended_at)
        state.losses.close(sector, slot, ended_at)
        if ended_at - started_at < DAY:
            state.step.on_trial[sector] = False
        if state.step.slot[sector] == slot:
            state.step.slot[sector] = -1
        self._forget_nights(sector, slot)

    def reduce(self, sector: int, slot: int, drop: float, at: Instant) -> None:
        self._state.losses.reduce((sector, slot), drop, at)
        self._forget_nights(sector, slot)

    def close_faded(self, sectors: Flags, now: Instant) -> None:
        state = self._state
        if not (faded := state.losses.faded(state.night_flow) & sectors[:, None]).any():
            return
        for sector, slot in np.argwhere(faded & ~(state.night_flow < state.dip_below)[:, None]).tolist():
            # The end of one loss lowers those that stood on it, which may then show again.
            if state.losses.faded(state.night_flow)[sector, slot]:
                self.close(sector, slot, now)

    def abandon(self, sectors: Flags) -> None:
        """Their losses can be followed no further, and end at the last hour known."""
        for sector, slot in np.argwhere(self._state.losses.flow * sectors[:, None]).tolist():
            self._tell(sector, slot, int(self._state.memory.seen_until[sector]))

    def _forget_nights(self, sector: int, slot: int) -> None:
        state = self._state
        lasted = int(state.memory.seen_until[sector] - state.losses.started_at[sector, slot])
        state.trend.remove(sector, 1 + lasted // DAY)

    def _tell(self, sector: int, slot: int, ended_at: Instant | None) -> None:
        losses, at = self._state.losses, (sector, slot)
        if (cause := Cause(losses.cause[at])) is Cause.WEATHER:
            return
        started_at, detected_at, flow = int(losses.started_at[at]), int(losses.detected_at[at]), float(losses.flow[at])
        lasted = (ended_at or int(self._state.memory.seen_until[sector])) - started_at
        volume = max(0.0, flow * lasted / HOUR - float(losses.unspent[at]))
        confidence = min(0.99, 1 - 0.5 ** float(losses.clarity[at]))
        match cause:
            case Cause.BURST:
                share = round(100 * flow / max(losses.mean_before[at], flow / 100))
                why = evidence("loss_burst", flow=flow, share=share, onset_at=started_at)
            case Cause.LEAK:
                before, days = float(losses.level_before[at]), round((int(losses.grew_at[at]) - started_at) / DAY)
                why = evidence("loss_leak", before=before, after=before + flow, days=max(2, days))
            case Cause.TRANSFER:
                why = evidence("loss_transfer", flow=flow, source=losses.source[at], onset_at=started_at)
        subject = self._name, cause.name.lower(), self._state.names[sector], None
        times = started_at, detected_at, ended_at and max(ended_at, detected_at)
        self._told[sector, detected_at, cause] = Alert(*subject, *times, flow, volume, confidence, why)
