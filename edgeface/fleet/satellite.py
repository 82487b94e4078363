"""A satellite: it keeps up with the hub's forgettings and model, and hands its visits over, in that order."""

import contextlib
import logging
import math
import time
from datetime import datetime

import msgspec

from edgeface.fleet import erasure
from edgeface.fleet.caller import Caller, HeardHub, NoAnswerError, WithdrawnError
from edgeface.fleet.intake import Intake, UnfitError
from edgeface.fleet.line import Line
from edgeface.fleet.member import LOOK_S, Member, Parts
from edgeface.fleet.memory import Memory
from edgeface.fleet.messages import REPORT_S, InView, Offer, Report
from edgeface.store.forgettings import Forgotten
from edgeface.store.handover import Handover
from edgeface.workers import Problem

log = logging.getLogger(__name__)
PATIENCE_S = 10  # then a silent hub is a problem, and late events stop waiting for its word on who is forgotten
RETRY_S = 5  # after a disk has failed, here or on the hub
DROPPING = Problem(
    "The outbox",
    "full",
    "the history drops visits that the hub has not taken; bring the hub back, or raise `megabytes` in [history]",
    is_grave=True,
    is_public=True,
)


class Satellite(Member):
    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self._memory = Memory(parts.config.state)
        self._intake = Intake(parts.config, self._memory)
        self._handover = Handover(parts.history)
        self._offer: Offer | None = None  # in the hub's last answer
        self._unfit: Offer | None = None
        self._reported: Report | None = None
        self._waiting_visits = 0
        self._answered_s = -math.inf
        self._started_s = time.monotonic()
        self._has_unfinished_work = False
        self._retry_s = 0.0  # no work is begun before
        parts.history.limits.awaits_hub = True
        parts.link.may_send_late = self._may_send_late

    @property
    def _hub(self) -> str | None:
        """The node that it follows, if that is settled."""
        assert self._parts.config.household is not None
        return self._parts.config.household.hub or self._memory.now.hub

    def foreseen_problems(self) -> list[Problem]:
        problems = super().foreseen_problems()
        is_silent = time.monotonic() - max(self._answered_s, self._started_s) > REPORT_S + PATIENCE_S
        if is_silent and not problems:
            text = (
                f"{self._hub or 'a hub'} does not answer, so visits wait and the model stays as it is; "
                "check that it runs on this broker, and the broker's ACL"
            )
            problems.append(Problem(self.title, "no_hub", text, is_public=True))
        if self._parts.history.limits.has_dropped_waiting:
            problems.append(DROPPING)
        return problems

    def serve(self, line: Line) -> None:
        if self._memory.now.salt:
            self._keyring.trusted(self._memory.now.salt)
        caller = Caller(line, self._keyring, self._troubles, self._hub, self._report)
        while True:
            is_last_round = self.stopping.is_set()  # for the visits that the stop has ended
            hub = caller.hub()
            with contextlib.suppress(NoAnswerError), self._reporting("storage", "this device cannot keep its records"):
                while hub and self._has_business(hub):
                    self._converse(caller, hub, line.load_bytes)
            if is_last_round:
                return
            caller.listen(LOOK_S)

    def _has_business(self, hub: HeardHub) -> bool:
        now_s = time.monotonic()
        self._waiting_visits = self._handover.count()
        if self._describe() != self._reported or now_s - self._answered_s >= REPORT_S:
            return True
        if now_s < self._retry_s:
            return False
        has_news = hub.beacon.offer != self._offer and hub.heard_s > self._answered_s
        return has_news or self._has_unfinished_work or self._waiting_visits > 0

    def _converse(self, caller: Caller, hub: HeardHub, load_bytes: int) -> None:
        may_work = time.monotonic() >= self._retry_s
        visits = []
        if may_work and self._offer and self._has_forgotten_all():
            visits = self._handover.oldest(load_bytes, self._offer.pictures)
        offer, answer = caller.ask(hub, visits)
        self._offer = offer
        self._answered_s = time.monotonic()
        if not may_work:
            return
        self._has_unfinished_work = True
        self._retry_s = time.monotonic() + RETRY_S  # unless all that follows succeeds
        self._follow(hub)
        if answer.has_taken_visits:
            self._handover.note_taken(visits)
        is_hub_unable = bool(visits) and not answer.has_taken_visits and self._has_forgotten_all()
        try:
            has_caught_up = self._forget(caller, hub, offer) and self._take_model(caller, hub, offer)
        except WithdrawnError:
            self._retry_s = time.monotonic() + LOOK_S
            return
        if has_caught_up and not is_hub_unable:
            self._has_unfinished_work = False
            self._retry_s = 0.0

    def _follow(self, hub: HeardHub) -> None:
        if (hub.node, hub.key.salt) != (self._memory.now.hub, self._memory.now.salt):
            log.info("following the hub %s", hub.node)
            self._handover.begin_again()
            self._memory.change(hub=hub.node, salt=hub.key.salt)
            self._keyring.trusted(hub.key.salt)

    def _has_forgotten_all(self) -> bool:
        return self._offer is not None and self._offer.last_forgetting == self._memory.now.forgotten_to

    def _forget(self, caller: Caller, hub: HeardHub, offer: Offer) -> bool:
        with self._reporting("forgetting", "cannot finish forgetting someone"):
            if not self._has_forgotten_all():
                listed = msgspec.msgpack.decode(caller.fetch(hub, offer.forgettings), type=list[Forgotten])
                erasure.catch_up(self._parts, self._memory, listed)
                self._parts.link.flush()
        return self._has_forgotten_all()

    def _take_model(self, caller: Caller, hub: HeardHub, offer: Offer) -> bool:
        """False if it should be tried again."""
        if offer == self._unfit:
            return True
        self._troubles.clear("unfit_model")
        with self._reporting("model", "cannot take the hub's model"):
            try:
                if offer.manifest not in ("", self._intake.installed()):
                    self._intake.take(offer.manifest, lambda file: caller.fetch(hub, file))
                    self._parts.take_up_model()
                    self._parts.history.use_names(self._parts.control.status.model.gallery.people)
            except UnfitError as error:
                self._unfit = offer
                self._troubles.note("unfit_model", f"the hub's model is not taken: {error}", is_public=False)
            return True
        return False

    def _may_send_late(self) -> bool:
        """For the link's thread. After a long absence, waiting events may name someone who has been forgotten."""
        greeted_s = self._parts.link.greeted_s
        if self._answered_s > greeted_s:
            return self._has_forgotten_all()
        return time.monotonic() - greeted_s > PATIENCE_S

    def _report(self) -> Report:
        self._reported = self._describe()
        return self._reported

    def _describe(self) -> Report:
        in_view = [
            InView(person, state.camera, datetime.fromisoformat(state.last_seen).timestamp())
            for person, state in self._parts.control.status.people.items()
            if state.present and state.camera and state.last_seen
        ]
        return Report(self._condition(self._memory.now.forgotten_to or "", self._waiting_visits), in_view)
