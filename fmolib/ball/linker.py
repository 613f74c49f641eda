"""The default tracker: link candidates, judge the chains, follow the sure ones by their look, and report them."""

import itertools
import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import torch

from fmolib.ball.appearance import MAX_FOLLOW_S, LookFollower
from fmolib.ball.chains import LinkerSettings, all_chains, between_leaps, split_at_jumps
from fmolib.ball.flights import LinkedFlight, Standing
from fmolib.ball.judge import Judge
from fmolib.ball.matcher import Matcher
from fmolib.ball.nodes import FRAME_S, Appearance, Moment, Node, moments_of, usual_radius
from fmolib.ball.travel import judge_by_travel
from fmolib.networks.tuning import tuned
from fmolib.networks.weights import SHIPPED, load_model
from fmolib.networks.workers import use_threads
from fmolib.streaks import Detections, Point, Size, TrackPoint
from fmolib.threads import mapped_ahead
from fmolib.training.speed import on_one_thread

HINT_REACH = 3  # reports wait for a hint that is at most this many `lag_s` ahead, so that it can be followed backward
AHEAD = 48  # frames that may wait for the linker's thread


@cache
def shipped_networks() -> tuple[Judge, Matcher]:
    """Both are too small to gain from a GPU or from half precision."""
    judge, matcher = (load_model(SHIPPED / "linker" / f"{name}.safetensors") for name in ("judge", "matcher"))
    return judge.build(Judge), tuned(matcher.build(Matcher), torch.device("cpu"), torch.float32)


def link(
    detections: Iterable[Detections],
    size: Size,
    settings: LinkerSettings | None = None,
    hints: Mapping[int, Point] | None = None,
    overlap: bool = False,
) -> Iterator[TrackPoint]:
    """Stream points in frame order, the ball in play first in each frame. They lag by one to two `lag_s`.

    `hints` has, by frame, pixels at which the user says that the ball is. With `overlap`, another thread links
    while this one reads on: faster, but the points come a little later.
    """
    linker = _Linker(settings or LinkerSettings(), hints or {})
    moments = moments_of(detections, size, hints or ())
    if overlap:
        pool = ThreadPoolExecutor(1, initializer=use_threads, initargs=(1,))
        yield from itertools.chain.from_iterable(
            mapped_ahead(lambda each: list(linker.add(each)), moments, pool, AHEAD)
        )
    else:
        yield from itertools.chain.from_iterable(map(linker.add, moments))
    yield from linker.finish()


class _Linker:
    """Holds the last few seconds. The first `reported` of its moments are kept only so that their tracks carry on."""

    def __init__(self, settings: LinkerSettings, hints: Mapping[int, Point]) -> None:
        self.settings, self.hints = settings, hints
        self.judge, matcher = shipped_networks()
        self.follower = LookFollower(matcher, settings)
        self.moments: list[Moment] = []
        self.reported = 0
        self.in_play: list[Node] = []
        self.favour = 0.0
        self.numbers = itertools.count(1)
        self.named_ball: Appearance | None = None

    @property
    def has_pictures(self) -> bool:
        return any(moment.planes for moment in self.moments)

    def add(self, moment: Moment) -> Iterator[TrackPoint]:
        if moment.cut:
            yield from self.report(len(self.moments))
            self._forget(len(self.moments))
        self.moments.append(moment)
        lag_s = self.settings.lag_s
        waited_s = moment.clock_s - self.moments[self.reported].clock_s
        if waited_s >= lag_s * (2 + HINT_REACH * self._expects_hint(moment)):
            yield from self.report(self._first_after(moment.clock_s - lag_s))
            self._forget(self._first_after(self.moments[self.reported - 1].clock_s - self.settings.max_gap_s))

    def finish(self) -> list[TrackPoint]:
        """A video of only a few frames was cut to show its ball, and has too few to give the usual evidence."""
        settings, moments = self.settings, self.moments
        if moments and moments[0].step == 0:
            share = min((moments[-1].clock_s - moments[0].clock_s) / settings.max_gap_s, 1) ** 2
            self.settings = replace(
                settings,
                start_cost=max(settings.start_cost * share, settings.max_speed_cost),
                sure_verdict=settings.sure_verdict * share,
            )
            self.favour = settings.trust * (1 - share)
        return self.report(len(moments))

    def report(self, until: int) -> list[TrackPoint]:
        with torch.inference_mode(), on_one_thread():  # the detector has the other cores
            flights = self._flights()
        points = [point for moment in self.moments[self.reported : until] for point in self._points(moment, flights)]
        self.reported = until
        return points

    def _flights(self) -> list[LinkedFlight]:
        self._judge()
        unreported = self.moments[self.reported :]
        for moment in unreported:
            pixels = [self.hints[frame] for frame, _ in moment.shown if frame in self.hints]
            if pixels and not any(node.verdict == math.inf for node in moment.nodes):
                named = self.follower.name(moment, pixels[0])
                self.named_ball = named.appearance
                self.follower.extend([named], unreported, ())

        flights, taken, grew = self._sure_flights(), set[Moment](), False
        for flight in sorted(flights, key=LinkedFlight.rank, reverse=True):
            followed = self.follower.extend(flight.chain, unreported, taken)
            taken |= {node.moment for node in flight.chain + followed}
            grew |= bool(followed)
        return self._sure_flights() if grew else flights

    def _judge(self) -> None:
        settings, candidates = (
            self.settings,
            [[n for n in moment.nodes if n.state == "seen"] for moment in self.moments],
        )
        for node in (node for nodes in candidates for node in nodes):
            node.judged_from = None
        chains = list(all_chains(candidates, lambda node: node.logit + settings.trust, settings))
        if self.has_pictures:
            self.judge.judge(chains)
        else:
            judge_by_travel(chains, settings)

    def _sure_flights(self) -> list[LinkedFlight]:
        """The chains again, now by their verdicts. Each keeps the number under which it was last reported."""
        settings = self.settings
        frames = [moment.nodes for moment in self.moments]
        chains = list(all_chains(frames, self._gain, settings))
        # What a chain reached by a leap may be something else, so it must stand by itself.
        runs = (run for chain in chains for run in between_leaps(chain, settings) if len(chain) > len(run) > 2)
        if strays := {
            node
            for run in runs
            if not self._passes(run, settings.sure_verdict - settings.resuming_bonus)
            for node in run
        }:
            chains = list(all_chains([[n for n in nodes if n not in strays] for nodes in frames], self._gain, settings))
        chains = [part for chain in chains for part in split_at_jumps(chain, settings)]
        sure = [chain for chain in chains if self._passes(chain, settings.sure_verdict)]
        if sure:
            self.in_play = max(sure, key=len)
        flights: list[LinkedFlight] = []
        for chain in sure + [chain for chain in chains if chain not in sure and self._resumes_play(chain, sure)]:
            in_use = {flight.track for flight in flights}
            track = next((node.track for node in reversed(chain) if node.track and node.track not in in_use), 0)
            flights.append(LinkedFlight(chain, settings, track, self._standing(chain)))
        return flights

    def _confidence(self, nodes: list[Node]) -> float:
        """The best mean of the detector's log odds and the judge's; for a speck, which fools either, the lesser."""
        penalty = self.settings.speck_penalty(usual_radius(nodes))
        return max(max((n.logit + n.verdict) / 2 - penalty, min(n.logit, n.verdict)) for n in nodes)

    def _passes(self, nodes: list[Node], bar: float) -> bool:
        """Whether some of them were reported, matched or named, or have more than this confidence."""
        return not self.has_pictures or any(n.track or n.appearance for n in nodes) or self._confidence(nodes) > bar

    def _gain(self, node: Node) -> float:
        return node.verdict + self.favour

    def _resumes_play(self, chain: list[Node], sure: list[list[Node]]) -> bool:
        """Where a ball of this size was lately in play and is now missing, less evidence will do."""
        if not self.in_play or abs(chain[0].moment.clock_s - self.in_play[-1].moment.clock_s) > MAX_FOLLOW_S:
            return False
        resize = self.settings.resize_cost * math.log(usual_radius(chain) / usual_radius(self.in_play)) ** 2
        first, last = chain[0].moment.step, chain[-1].moment.step
        rivals = [
            o
            for o in sure
            if o[0].moment.step <= (first + last) / 2 <= o[-1].moment.step and usual_radius(o) > usual_radius(chain) / 2
        ]
        return (
            not rivals and self._confidence(chain) - resize > self.settings.sure_verdict - self.settings.resuming_bonus
        )

    def _standing(self, chain: list[Node]) -> Standing:
        if any(node.named for node in chain):
            return Standing.NAMED
        alike = self.named_ball is not None and self.follower.likeness(chain, self.named_ball) > 0
        return Standing.ALIKE if alike else Standing.OTHER

    def _points(self, moment: Moment, flights: list[LinkedFlight]) -> Iterator[TrackPoint]:
        present = [flight for flight in flights if flight.spans(moment)]
        if len(present) > 1:
            present.sort(key=lambda flight: flight.rank(moment.clock_s), reverse=True)
        for flight in present:
            flight.track = flight.track or next(self.numbers)
        balls = [(flight.track, *flight.report(moment)) for flight in present]
        for frame, time_s in moment.shown:
            for track, streak, state in balls:
                if state == "seen" or moment.shows(moment.position_of(streak.centre)):
                    yield TrackPoint(frame, time_s, track, streak, state)

    def _expects_hint(self, moment: Moment) -> bool:
        frame, frames_ahead = moment.shown[-1][0], HINT_REACH * self.settings.lag_s / (FRAME_S * moment.weight)
        return any(0 < hinted - frame <= frames_ahead for hinted in self.hints)

    def _first_after(self, clock_s: float) -> int:
        return bisect_left(self.moments, clock_s, key=lambda moment: moment.clock_s)

    def _forget(self, first_kept: int) -> None:
        for moment in self.moments[:first_kept]:
            moment.nodes.clear()  # they point back at it, which would keep its picture until a collection
        self.moments, self.reported = self.moments[first_kept:], self.reported - first_kept
