"""Rallies in three dimensions, with spin, volleys and faults. They train the event network, and test measuring."""

import math
from dataclasses import dataclass, field

import numpy as np

from fmolib.measuring.sports import Sport
from fmolib.streaks import Floats
from fmolib.synthesis.flight import GRAVITY

STEP_S = 1 / 120
TABLE_HEIGHT_M = 0.76
Span = tuple[float, float]


@dataclass(frozen=True)
class Style:
    """How a sport is played. Each value is drawn evenly from its span.

    Attributes:
        pace, serve_pace: The mean speed over the ground until the ball lands, in m/s.
        reach_m: The heights at which a player can strike.
        wait_s: From a bounce to the return.
        volleys: The share of strokes that are taken before the bounce.
        short_shots: The share of strokes that drop just over the net.
    """

    pace: Span
    serve_pace: Span
    reach_m: Span
    wait_s: Span
    volleys: float
    toss_s: Span
    longest_flight_s: float
    short_shots: float = 0.05


STYLES = {
    "tennis": Style((10, 31), (20, 48), (0.25, 2.7), (0.2, 0.85), 0.1, (0.7, 1.1), 2.6),
    "badminton": Style((2.5, 26), (3, 7), (0.2, 3.1), (0, 0), 1.0, (0.02, 0.3), 2.1, 0.3),
    "table-tennis": Style((2, 13), (3, 7), (0.03, 0.7), (0.1, 0.45), 0.0, (0.35, 0.9), 1.1),
    "pickleball": Style((3.5, 20), (9, 18), (0.15, 2.3), (0.2, 0.7), 0.4, (0.05, 0.35), 1.8, 0.4),
    "volleyball": Style((4, 22), (10, 24), (0.4, 3.2), (0, 0), 1.0, (0.7, 1.4), 2.2),
}


@dataclass
class Play:
    """A ball's path, a sample every `STEP_S` and one at each event.

    Attributes:
        samples: Time, position, velocity, and 1 if the ball is in free flight.
        events: The time and kind of each: `serve`, `hit`, `bounce`, or `stop` for a net, a fence or a catch.
    """

    samples: list[tuple[float, ...]] = field(default_factory=list)
    events: list[tuple[float, str]] = field(default_factory=list)

    @property
    def time_s(self) -> float:
        return self.samples[-1][0]

    @property
    def position(self) -> Floats:
        return np.array(self.samples[-1][1:4])

    @property
    def velocity(self) -> Floats:
        return np.array(self.samples[-1][4:7])

    def mark(self, kind: str) -> None:
        self.events.append((self.time_s, kind))

    def extend(self, path: Floats, flying: bool = True) -> None:
        """Add (N, 7) times, positions and velocities, whose clock starts now."""
        start_s = self.time_s + 1e-6 if self.samples else 0.0
        self.samples += [(start_s + time, *state, flying) for time, *state in path.tolist()]


@dataclass(frozen=True)
class Air:
    """The drag per metre, and the Magnus forces as shares of the drag."""

    drag: float
    topspin: float = 0.0
    sidespin: float = 0.0

    def fly(
        self, position: Floats, velocity: Floats, seconds: float, floor_m: float = -np.inf, step_s: float = STEP_S
    ) -> Floats:
        """(N, 7) times, positions and velocities, until the time is up or the floor is reached. The midpoint method."""
        (x, y, z), (vx, vy, vz), time = position.tolist(), velocity.tolist(), 0.0
        ground_speed = math.hypot(vx, vy) + 1e-9
        sx, sy, sz = -self.topspin * vy / ground_speed, self.topspin * vx / ground_speed, self.sidespin

        def acceleration(vx: float, vy: float, vz: float) -> tuple[float, float, float]:
            rate = self.drag * math.hypot(vx, vy, vz)
            magnus = sy * vz - sz * vy, sz * vx - sx * vz, sx * vy - sy * vx
            return rate * (magnus[0] - vx), rate * (magnus[1] - vy), rate * (magnus[2] - vz) - GRAVITY

        path = [(time, x, y, z, vx, vy, vz)]
        while time < seconds - 1e-9 and z >= floor_m - 1e-9:
            step = min(step_s, seconds - time, 0.15 / (self.drag * math.hypot(vx, vy, vz) + 1e-9))
            ax, ay, az = acceleration(vx, vy, vz)
            ux, uy, uz = vx + ax * step / 2, vy + ay * step / 2, vz + az * step / 2
            ax, ay, az = acceleration(ux, uy, uz)
            time, x, y, z = time + step, x + ux * step, y + uy * step, z + uz * step
            vx, vy, vz = vx + ax * step, vy + ay * step, vz + az * step
            path.append((time, x, y, z, vx, vy, vz))
        rows = np.array(path)
        if z < floor_m and len(rows) > 1:
            rows[-1] += (rows[-2] - rows[-1]) * (floor_m - z) / (rows[-2, 3] - z)
        return rows

    def aim(self, position: Floats, target: Floats, seconds: float) -> Floats:
        """The velocity that reaches `target` after `seconds`. Each miss corrects the point that is aimed at."""
        aimed = target + (0, 0, GRAVITY * seconds**2 / 2)
        for _ in range(5):
            loss = min(self.drag * float(np.linalg.norm(aimed - position)), 4) + 1e-9
            velocity = (aimed - position) / seconds * math.expm1(loss) / loss
            aimed = aimed + target - self.fly(position, velocity, seconds, step_s=seconds / 8)[-1, 1:4]
        return velocity


class Match:
    """Plays rallies of one sport."""

    def __init__(self, sport: Sport, rng: np.random.Generator) -> None:
        assert sport.rules
        self.sport, self.ball, self.rules = sport, sport.ball, sport.rules
        self.style, self.rng = STYLES[sport.name], rng
        self.half = np.array([sport.width_m, sport.length_m]) / 2
        self.on_table = sport.name == "table-tennis"

    def rally(self, shots: int) -> Play:
        """A serve and its returns, at most `shots` in all, with what the ball does before and after."""
        play, end = Play(), int(self.rng.choice([-1, 1]))
        self._prepare_serve(play, end)
        for shot in range(shots):
            play.mark("hit" if shot else "serve")
            for _ in range(self.rng.choice([0, 1, 2, 2, 2]) if shot and self.rules.touches > 1 else 0):
                self._pass(play, end)
            if not self._shot(play, end, serve=shot == 0, last=shot == shots - 1):
                break
            end = -end
        carry(play, play.position, self.rng.uniform(0.1, 1), self.rng.choice([0, 0.5]), self.rng)
        return play

    def _prepare_serve(self, play: Play, end: int) -> None:
        rng, serve = self.rng, self.sport.serve
        across = rng.choice([-1, 1]) * rng.uniform(0.05, 0.7) * self.half[0]
        contact = np.array([across, end * rng.normal(*serve.from_net_m), max(rng.normal(*serve.height_m), 0.1)])
        toss_s = rng.uniform(*self.style.toss_s)
        rise = rng.uniform(0.3, 0.5) * contact[2] if toss_s > 0.4 else -GRAVITY * toss_s**2 / 2
        hand = contact - (*rng.normal(0, 0.25 * toss_s, 2) * min(contact[2], 1), rise)
        waist = hand * (1, 1, 0.65 if toss_s > 0.4 else 1)
        carry(play, waist, rng.uniform(0.2, 1.5), rng.uniform(0, 0.4), rng)
        for _ in range(rng.integers(4) if self.ball.restitution.mean > 0.5 and rng.random() < 0.4 else 0):
            fall = Air(0).fly(play.position, np.array([0, 0, -rng.uniform(1, 4)]), 2, self.ball.radius_m)
            play.extend(fall, flying=False)  # bouncing the ball before a serve is not play
            play.extend(np.column_stack([fall[:, 0] * 1.3, fall[::-1, 1:]]), flying=False)
            carry(play, play.position, rng.uniform(0.1, 0.5), 0.2, rng)
        times = np.linspace(0, 0.4, 20)[:, None]
        lift = play.position + (hand - play.position) * (times / 0.4) ** 2
        play.extend(np.hstack([times, lift, 0 * lift]), flying=False)
        air = Air(self.ball.drag)
        play.extend(air.fly(hand, air.aim(hand, contact, toss_s), toss_s), flying=False)

    def _pass(self, play: Play, end: int) -> None:
        """To a team-mate."""
        target = self.rng.uniform((-4, 0.5, 1.5), (4, 3, 3.2)) * (1, end, 1)
        air, seconds = Air(self.ball.drag), self.rng.uniform(0.6, 1.9)
        play.extend(air.fly(play.position, air.aim(play.position, target, seconds), seconds))
        play.mark("hit")

    def _shot(self, play: Play, end: int, serve: bool, last: bool) -> bool:
        """Play one shot from `end`, and say whether it is returned."""
        rng, into_net = self.rng, last and self.rng.random() < 0.3
        air, path = self._stroke(play.position, end, serve, last, into_net)
        over = path[:, 2] * end < 0
        if over.any() and path[over.argmax(), 3] < self.sport.net_m:
            play.extend(path[: max(over.argmax(), 1)])
            play.mark("stop")
            return self._die(play, Air(air.drag), play.velocity * rng.uniform(-0.1, 0.05, 3))
        low, high = self.style.reach_m
        reachable = np.flatnonzero(over & (path[:, 3] > low) & (path[:, 3] < high) & (path[:, 0] > 0.25))
        reachable = reachable[np.abs(path[reachable, 2]) > 0.07 * self.half[1]]
        must_bounce = serve and self.rules.bounces
        if not last and not must_bounce and len(reachable) and rng.random() < self.style.volleys:
            play.extend(path[: rng.choice(reachable) + 1])
            return True
        play.extend(path)
        if serve and self.rules.serve_bounces_first and self._on_surface(play.position):
            air, velocity = self._bounce(play, air)
            play.extend(air.fly(play.position, velocity, 2, self.ball.radius_m))
        if not self._on_surface(play.position):
            return self._die(play, air, play.velocity)
        air, velocity = self._bounce(play, air)
        hop = air.fly(play.position, velocity, rng.uniform(*self.style.wait_s), self.ball.radius_m)
        hop = hop[np.abs(hop[:, 2]) < self.half[1] + min(self.half[1], rng.uniform(1.5, 5))]
        if last or not self.rules.bounces or play.position[1] * end > 0 or not (hop[:, 3] > low).any():
            return self._die(play, air, velocity)
        play.extend(hop[: np.flatnonzero(hop[:, 3] > low)[-1] + 1])
        return True

    def _stroke(self, position: Floats, end: int, serve: bool, last: bool, into_net: bool) -> tuple[Air, Floats]:
        """Try strokes until one clears the net, or fails to if it should."""
        rng, ball = self.rng, self.ball
        short = not serve and rng.random() < self.style.short_shots
        for _ in range(30):
            topspin = float(np.clip(rng.normal(*ball.topspin), -0.5, 0.75))
            air = Air(ball.drag * math.exp(rng.normal(0, ball.drag_sd)), topspin, rng.normal(0, ball.sidespin_sd))
            spread = 1.15 if last else 0.97
            x, y = rng.uniform(-1, 1) * spread * self.half[0], rng.triangular(0.08, 0.7, spread) * self.half[1]
            slowest, fastest = self.style.serve_pace if serve else self.style.pace
            if short:
                y = rng.uniform(0.08, 0.35) * self.half[1]
                x = np.clip(position[0] + 0.5 * x, -self.half[0], self.half[0])
                slowest, fastest = 0.6 * slowest, 0.5 * fastest
            if serve and (box := self.rules.service_box):
                x, y = -np.sign(position[0]) * rng.uniform(0, box[0]), rng.uniform(max(box[1], 4 * box[2] / 7), box[2])
            elif serve and self.rules.serve_bounces_first:
                x, y = 0.7 * position[0] + 0.2 * x, -rng.uniform(0.35, 0.8) * self.half[1]
            target = np.array([x, -end * y, ball.radius_m])
            pace = slowest * (fastest / slowest) ** rng.beta(1.6, 1.1)
            seconds = float(np.clip(np.linalg.norm(target - position) / pace, 0.1, self.style.longest_flight_s))
            path = air.fly(position, air.aim(position, target, seconds), 4, ball.radius_m)
            over = path[:, 2] * end < 0
            clears = over.any() and path[over.argmax(), 3] > self.sport.net_m + ball.radius_m
            if y < 0 or (clears != into_net and np.linalg.norm(path[0, 4:]) < 110):
                break
        return air, path

    def _on_surface(self, position: Floats) -> bool:
        return not self.on_table or bool((np.abs(position[:2]) < self.half).all())

    def _bounce(self, play: Play, air: Air) -> tuple[Air, Floats]:
        """Topspin makes a ball kick on, and friction leaves any ball with some."""
        play.mark("bounce")
        rng, ball, (vx, vy, vz) = self.rng, self.ball, play.velocity
        slide = rng.normal(ball.slide.mean + 0.2 * (air.topspin - ball.topspin.mean), 0.7 * ball.slide.sd)
        turn = rng.normal(0, 0.02 + 0.4 * ball.sidespin_sd)
        restitution = np.clip(rng.normal(*ball.restitution), 0.02, 0.97)
        velocity = np.array([slide * (vx - turn * vy), slide * (vy + turn * vx), -restitution * vz])
        return Air(air.drag, 0.4 * air.topspin + ball.topspin.mean, air.sidespin / 2), velocity

    def _die(self, play: Play, air: Air, velocity: Floats) -> bool:
        """The point is over: the ball bounces on until it lies still, or meets a fence or a hand."""
        stop_s, fence = play.time_s + self.rng.uniform(0.3, 2.5), self.half + self.rng.uniform(3, 7)
        while play.events[-1][1] != "bounce" or self.ball.restitution.mean > 0.5:
            path = air.fly(play.position, velocity, stop_s - play.time_s, self.ball.radius_m)
            if not self._on_surface(path[-1, 1:4]):
                path = air.fly(play.position, velocity, stop_s - play.time_s, -TABLE_HEIGHT_M)
            inside = (np.abs(path[:, 1:3]) < fence).all(axis=1)
            inside[0] = True
            play.extend(path[inside])
            if not inside.all() or abs(play.position[2] - self.ball.radius_m) > 1e-6:
                play.mark("stop")
                rebound = play.velocity * self.rng.uniform(-0.3, 0, 3)
                play.extend(Air(air.drag).fly(play.position, rebound, self.rng.uniform(0, 0.6), -0.5), flying=False)
                return False
            air, velocity = self._bounce(play, air)
            if velocity[2] < 0.8:
                break
        play.extend(air.fly(play.position, velocity, 1, self.ball.radius_m), flying=False)
        return False


def free_play(rng: np.random.Generator) -> Play:
    """A ball of no sport, within a few metres of the origin: dropped, thrown, struck and left to roll."""
    play, air = Play(), Air(float(rng.choice([0.003, 0.02, 0.1])))
    restitution, slide, pace = rng.uniform(0.5, 0.92), rng.uniform(0.7, 1), rng.uniform(1, 12)
    carry(play, rng.uniform((-1, -1, 0.3), (1, 1, 2)), rng.uniform(0.1, 1), rng.choice([0, 0.3]), rng)
    velocity: Floats = rng.normal(0, 2, 3) * rng.integers(2)
    for _ in range(12):
        wait_s = rng.uniform(0.25, 2)
        path = air.fly(play.position, velocity, wait_s, 0)
        outside = (np.abs(path[:, 1:3]) > 3).any(axis=1) & (path[:, 0] > 0.2)
        play.extend(path[: outside.argmax()] if outside.any() else path)
        if play.position[2] < 1e-6:
            play.mark("bounce")
            velocity = play.velocity * (slide, slide, -restitution)
            if velocity[2] > 0.7:
                continue
            carry(play, play.position, rng.uniform(0.3, 1.5), 0, rng, drift=velocity * (1, 1, 0))
        play.mark("hit")
        heading = rng.uniform(-1.5, 1.5, 2) - play.position[:2]
        velocity = np.r_[heading / np.linalg.norm(heading) * pace * rng.uniform(0.4, 1), rng.uniform(0.5, 6)]
        if play.position[2] > 0.8 and rng.random() < 0.3:
            velocity[2] *= -1
    play.events.pop()
    return play


def carry(
    play: Play, start: Floats, seconds: float, speed: float, rng: np.random.Generator, drift: Floats | float = 0.0
) -> None:
    """The ball wanders in a hand at about `speed` m/s, or rolls at the velocity `drift`."""
    times = np.arange(0, seconds, 4 * STEP_S)[:, None]
    rates, phases = rng.uniform(2, 9, 3), rng.uniform(0, 7, 3)
    positions = start + drift * times + 2 * speed / rates * (np.sin(rates * times + phases) - np.sin(phases))
    play.extend(np.hstack([times, positions, 0 * positions]), flying=False)
