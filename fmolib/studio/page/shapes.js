// What the user lays over the picture: a court's corners, a stick or a box. Points are [x, y] in the video's pixels.

const HANDLE_COLOUR = "#ffd60a";
const GRAB_PX = 18; // on the screen
const LEAST_DRAG_PX = 6;

function warp([x, y], homography) {
  const [u, v, w] = homography.map((row) => row[0] * x + row[1] * y + row[2]);
  return [u / w, v / w];
}

function distance(one, other) {
  return Math.hypot(one[0] - other[0], one[1] - other[1]);
}

/** "corners" has four handles. A "stick" or a "box" has two, and a drag or two clicks elsewhere draw it anew. */
class Shape {
  /** `guesses` are those of the points that mean nothing until the user has moved them. */
  constructor(kind, points = [], guesses = []) {
    Object.assign(this, { kind, points, guesses, earlier: [], held: null });
  }

  get toPlace() {
    return this.points.filter((point) => this.guesses.includes(point)).length;
  }

  get isWhole() {
    return this.points.length >= 2;
  }

  /** The points to join with lines. */
  get outline() {
    const [first, last] = this.points;
    if (this.kind === "corners") return [...this.points, first];
    if (this.kind === "stick" || !last) return this.points;
    return [first, [last[0], first[1]], last, [first[0], last[1]], first];
  }

  /** `scale` is screen pixels for each of the video's. */
  press(point, scale) {
    const gaps = this.points.map((handle) => distance(handle, point) * scale);
    const nearest = gaps.indexOf(Math.min(...gaps));
    const grabs = this.isWhole && gaps[nearest] < GRAB_PX;
    if (!grabs && this.kind === "corners") return;
    this.earlier.push(this.points);
    if (!grabs) this.points = [this.points.length === 1 ? this.points[0] : point, point];
    this.held = grabs ? nearest : 1;
    this.grip = [0, 1].map((axis) => this.points[this.held][axis] - point[axis]); // so that it does not jump
  }

  drag(point) {
    const moved = [point[0] + this.grip[0], point[1] + this.grip[1]];
    this.points = this.points.map((handle, at) => (at === this.held ? moved : handle));
  }

  release(scale) {
    if (this.held === null) return;
    this.held = null;
    const isDot = this.points.length === 2 && distance(...this.points) * scale < LEAST_DRAG_PX;
    if (isDot) this.points = this.points.slice(0, 1);
    if (JSON.stringify(this.points) === JSON.stringify(this.earlier.at(-1))) this.earlier.pop();
  }

  undo() {
    this.points = this.earlier.pop();
  }
}
