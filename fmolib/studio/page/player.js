// The picture with its marks, and the timeline. Python sends each frame as a JPEG, so any codec plays.

const SHARP_AFTER_MS = 200;
const MAX_ASKED = 3; // frames on their way while it plays, so that a distant server keeps up
const MAX_SHOWN_FPS = 30;
const LOUPE = { radius: 62, zoom: 4 };
const COURT_COLOUR = "#3ddc97";

class Player {
  constructor(page) {
    Object.assign(this, { page, shown: null, wanted: 0, asking: 0, serial: 0, playing: null, pointer: null });
    this.canvas = make("canvas.picture", { tabIndex: 0, "aria-label": "The video" });
    this.strip = make("canvas.strip");
    this.slider = make("input.slider", { type: "range", min: 0, value: 0, "aria-label": "Frame" });
    this.slider.oninput = () => this.seek(Number(this.slider.value));
    this.playButton = button("Play", () => this.toggle(), { primary: true });
    const speeds = [1, 0.5, 0.25, 0.1].map((speed) => make("option", { value: speed }, `${speed}×`));
    this.speed = make("select", { "aria-label": "Playing speed", onchange: () => this.playing && this.play() }, speeds);
    this.clock = make("span.clock");
    const step = (label, name, frames) =>
      button(label, () => this.seek(this.wanted + frames()), { title: name, "aria-label": name });
    const second = () => Math.round(page.state.video.played_fps);
    const steps = [
      step("«", "Back one second", () => -second()),
      step("‹", "Previous frame", () => -1),
      step("›", "Next frame", () => 1),
      step("»", "Forward one second", second),
    ];
    this.element = make(
      ".player",
      {},
      this.canvas,
      make(".timeline", { title: "Pink shows where there are marks" }, this.strip, this.slider),
      make(".row", {}, this.playButton, steps, this.speed, this.clock),
    );
    this.listen();
  }

  listen() {
    const canvas = this.canvas;
    canvas.onpointerdown = (event) => this.press(event);
    canvas.onpointermove = (event) => this.move(event);
    canvas.onpointerup = canvas.onpointercancel = () => this.release();
    canvas.onpointerleave = () => this.hover(null);
    canvas.onclick = (event) => this.click(event);
    canvas.onkeydown = (event) => {
      const frames = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!frames && event.key !== " ") return;
      event.preventDefault();
      event.stopPropagation();
      if (frames) this.seek(this.wanted + frames);
      else this.toggle();
    };
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  get lastFrame() {
    const { state, job } = this.page;
    return Math.max(state.video.frames, job?.frames ?? 0) - 1;
  }

  // Getting frames.

  /** While one frame is on its way, only the latest wish is kept, so a fast drag builds no queue. */
  seek(frame) {
    this.pause();
    this.wanted = this.slider.value = clamp(frame, 0, this.lastFrame);
    this.reload();
  }

  async reload() {
    this.stale = true;
    if (this.asking || this.playing) return;
    this.stale = false;
    await this.fetch({ frame: this.wanted });
  }

  async fetch(which) {
    const serial = ++this.serial;
    const videoKey = this.page.state.video.key;
    clearTimeout(this.sharpTimer);
    this.asking++;
    const frame = await this.page.ask("frame", which, { quietly: true });
    const picture = frame && (await createImageBitmap(new Blob([frame.buffer])));
    this.asking--;
    if (picture && serial > (this.shown?.serial ?? 0) && videoKey === this.page.state.video.key) {
      this.show({ ...frame, picture, serial, videoKey });
    }
    if (this.playing) return;
    if (this.stale) this.reload();
    else if (!this.shown?.sharp) this.sharpTimer = setTimeout(() => this.sharpen(), SHARP_AFTER_MS);
  }

  show(frame) {
    const old = this.shown;
    const keepsPicture = old?.sharp && old.frame === frame.frame && old.videoKey === frame.videoKey;
    (keepsPicture ? frame : old)?.picture.close();
    this.shown = keepsPicture ? { ...frame, picture: old.picture, sharp: true } : frame;
    if (this.playing) this.wanted = this.slider.value = frame.frame;
    if (this.playing && frame.frame >= this.lastFrame) this.pause();
    this.clock.textContent = `${clockText(frame.played_s)} · frame ${frame.frame}`;
    this.draw();
    this.page.frameShown();
  }

  async sharpen() {
    const shown = this.shown;
    if (!shown || this.page.job) return;
    const answer = await this.page.ask("sharp", { frame: shown.frame }, { quietly: true });
    const picture = answer && (await createImageBitmap(new Blob([answer.buffer])));
    if (!picture || this.shown !== shown) return;
    shown.picture.close();
    Object.assign(shown, { picture, sharp: true });
    this.draw();
  }

  // Playing.

  toggle() {
    if (this.playing) this.seek(this.shown.frame);
    else if (this.shown) this.play();
  }

  /** Ask for whichever frame is due, so that a slow machine drops frames and keeps time. */
  play() {
    const fromS = this.shown.frame >= this.lastFrame ? 0 : this.shown.played_s;
    const playing = (this.playing = { startedMs: performance.now(), askedS: -Infinity });
    const speed = Number(this.speed.value);
    const stepS = Math.max(1 / this.page.state.video.played_fps, speed / MAX_SHOWN_FPS);
    const tick = () => {
      if (this.playing !== playing) return;
      const elapsedS = (speed * (performance.now() - playing.startedMs)) / 1000;
      const dueS = fromS + (Math.floor(elapsedS / stepS) + 0.25) * stepS;
      if (dueS > playing.askedS && this.asking < MAX_ASKED) {
        playing.askedS = dueS;
        this.fetch({ played_s: dueS });
      }
      if (this.canvas.isConnected) requestAnimationFrame(tick);
      else this.pause();
    };
    this.playButton.textContent = "Pause";
    tick();
  }

  async playFrom(frame) {
    this.pause();
    await this.fetch({ frame });
    this.play();
  }

  pause() {
    this.playing = null;
    this.playButton.textContent = "Play";
  }

  // Pointing. A shape's points belong to the main frame, and `view` carries them to the one that is shown.

  get shape() {
    return this.shown?.view === null ? null : this.page.shape;
  }

  toShown(point) {
    return this.shown.view ? warp(point, this.shown.view.forth) : point;
  }

  toScreen([x, y]) {
    const { scale, left, top } = this.fit;
    return [left + (x + 0.5) * scale, top + (y + 0.5) * scale];
  }

  screenPoint(event) {
    const box = this.canvas.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  pixelOf(event) {
    const { scale, left, top } = this.fit;
    const [x, y] = this.screenPoint(event);
    return [(x - left) / scale - 0.5, (y - top) / scale - 0.5];
  }

  shapePoint(event) {
    const [x, y] = this.pixelOf(event);
    const [width, height] = this.page.state.video.size;
    const pixel = this.shape.kind === "corners" ? [x, y] : [clamp(x, 0, width - 1), clamp(y, 0, height - 1)];
    return this.shown.view ? warp(pixel, this.shown.view.back) : pixel;
  }

  press(event) {
    if (!this.shown || !this.shape || event.button) return;
    this.pause();
    this.canvas.setPointerCapture(event.pointerId);
    this.shape.press(this.shapePoint(event), this.fit.scale);
  }

  move(event) {
    if (this.shape && this.shape.held !== null) this.shape.drag(this.shapePoint(event));
    this.hover(this.screenPoint(event));
  }

  release() {
    if (!this.shape) return;
    this.shape.release(this.fit.scale);
    this.page.update();
  }

  hover(point) {
    this.pointer = point;
    this.draw();
  }

  click(event) {
    if (!this.shown || this.page.shape || event.detail > 1) return; // a double click counts once
    if (this.playing) return this.toggle();
    const [x, y] = this.pixelOf(event);
    const [width, height] = this.page.state.video.size;
    if (this.page.takesHints && x >= 0 && x < width && y >= 0 && y < height) this.page.hint(this.shown.frame, x, y);
  }

  // Drawing.

  /** Fit the whole picture in the canvas, and with it any corners that lie outside it. */
  refit() {
    const [width, height] = this.page.state.video.size;
    const corners = this.shape?.kind === "corners" ? this.shape.points.map((point) => this.toShown(point)) : [];
    const margin = corners.length ? GRAB_PX : 0;
    const xs = [0, width, ...corners.map(([x]) => x)];
    const ys = [0, height, ...corners.map(([, y]) => y)];
    const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
    const { clientWidth, clientHeight } = this.canvas;
    const scale = Math.min((clientWidth - 2 * margin) / (right - left), (clientHeight - 2 * margin) / (bottom - top));
    this.fit = { scale, left: (clientWidth - scale * (left + right)) / 2, top: (clientHeight - scale * (top + bottom)) / 2 };
  }

  draw() {
    if (!this.page.state.video || !this.canvas.clientWidth) return;
    this.drawStrip();
    const context = cleared(this.canvas);
    if (!this.shown) return;
    if ((this.shape?.held ?? null) === null) this.refit();
    this.drawPicture(context);
    this.drawMarks(context);
    const points = !this.playing && (this.shape || this.page.takesHints);
    this.canvas.style.cursor = points ? "crosshair" : "default";
    if (points && this.pointer) this.drawLoupe(context);
  }

  drawPicture(context) {
    const [width, height] = this.page.state.video.size;
    const { scale, left, top } = this.fit;
    context.imageSmoothingQuality = this.playing ? "low" : "high";
    context.drawImage(this.shown.picture, left, top, width * scale, height * scale);
  }

  drawMarks(context) {
    const { trails = [], rings = [], outlines = [], view, caption } = this.shown;
    const { result, setup } = this.page.state;
    const line = (points, colour, width) => stroke(context, points.map((point) => this.toScreen(point)), colour, width);
    const fixedLine = (points, ...style) => line(points.map((point) => this.toShown(point)), ...style);
    if (view && !this.shape) {
      for (const points of result?.court?.lines ?? []) fixedLine(points, COURT_COLOUR, 1.25);
      if (setup.scale) fixedLine(setup.scale.slice(0, 2), COURT_COLOUR, 3);
    }
    for (const { points, colour } of trails) {
      for (let at = 1; at < points.length; at++) {
        line(points.slice(at - 1, at + 1), `rgba(${colour},${at / points.length})`, 2);
      }
    }
    for (const { at, radius, colour } of rings) ring(context, this.toScreen(at), radius * this.fit.scale + 7, `rgb(${colour})`);
    if (!this.shape) for (const { points, colour } of outlines) line(points, `rgb(${colour})`, 2.5);
    if (this.shape) fixedLine(this.shape.outline, HANDLE_COLOUR, 1.5);
    for (const point of this.shape?.points ?? []) {
      const colour = this.shape.guesses.includes(point) ? "white" : HANDLE_COLOUR;
      ring(context, this.toScreen(this.toShown(point)), 9, colour, 3);
    }
    if (caption && !this.shape) label(context, caption);
  }

  /** A magnifier, in the top corner that is further from the pointer. */
  drawLoupe(context) {
    const { radius, zoom } = LOUPE;
    const held = this.shape?.points[this.shape.held];
    const [x, y] = held ? this.toScreen(this.toShown(held)) : this.pointer;
    const width = this.canvas.clientWidth;
    const isInTheWay = x > width - 3 * radius && y < 3 * radius;
    const centre = [isInTheWay ? radius + 8 : width - radius - 8, radius + 8];
    context.save();
    context.beginPath();
    context.arc(...centre, radius, 0, 2 * Math.PI);
    context.clip();
    context.fillStyle = "black";
    context.fill();
    context.translate(centre[0] - zoom * x, centre[1] - zoom * y);
    context.scale(zoom, zoom);
    this.drawPicture(context);
    context.restore();
    ring(context, centre, radius, "white");
    for (const [dx, dy] of [[1, 0], [-1, 0], [0, 1], [0, -1]]) {
      stroke(context, [7, 20].map((gap) => [centre[0] + gap * dx, centre[1] + gap * dy]), HANDLE_COLOUR, 1.5);
    }
  }

  /** Under the slider: where there are marks, and the stretch that is about to be deleted. */
  drawStrip() {
    const context = cleared(this.strip);
    const { clientWidth, clientHeight } = this.strip;
    const band = ([first, last], colour, inset) => {
      const [left, right] = [first - 0.5, last + 0.5].map((frame) => (frame / Math.max(this.lastFrame, 1)) * clientWidth);
      context.fillStyle = colour;
      context.fillRect(left, inset, Math.max(right - left, 1), clientHeight - 2 * inset);
    };
    this.slider.max = this.lastFrame;
    this.slider.value = this.wanted;
    band([0, Math.max(this.lastFrame, 1)], "rgba(128,128,128,0.3)", 6);
    for (const run of this.page.state.runs ?? []) band(run, "rgb(255,70,200)", 6);
    if (this.page.stretch) band(this.page.stretch, "rgba(200,30,30,0.6)", 0);
  }
}

/** A canvas's context, empty, sharp on dense screens, and measured in CSS pixels. */
function cleared(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

function stroke(context, points, colour, width) {
  Object.assign(context, { strokeStyle: colour, lineWidth: width, lineJoin: "round" });
  context.beginPath();
  for (const point of points) context.lineTo(...point);
  context.stroke();
}

function ring(context, centre, radius, colour, width = 2) {
  Object.assign(context, { strokeStyle: colour, lineWidth: width });
  context.beginPath();
  context.arc(...centre, radius, 0, 2 * Math.PI);
  context.stroke();
}

function label(context, text) {
  context.font = "600 15px system-ui, sans-serif";
  context.fillStyle = "rgba(0,0,0,0.65)";
  context.fillRect(8, 8, context.measureText(text).width + 16, 28);
  context.fillStyle = "white";
  context.fillText(text, 16, 27);
}
