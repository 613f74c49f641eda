// The whole widget. `update` draws it from Python's `state` and `job`, and from the tool that is in use.

const SILENCE = "Python is not answering. If a cell is running, wait for it; if the kernel was restarted, run this cell again.";

class Page {
  constructor(model) {
    Object.assign(this, { model, tool: null, transfer: null, error: "", silent: false, picking: false });
    this.kernel = new Kernel(model, (silent) => {
      if (silent === this.silent) return;
      this.silent = silent;
      this.updateStatus();
    });
    this.picker = new Picker(this);
    this.player = new Player(this);
    this.header = make(".header");
    this.messages = make(".messages");
    this.panel = make(".panel");
    this.results = make(".results");
    this.bar = make("progress");
    this.barLabel = make("span.name");
    this.barDetail = make("span.quiet");
    this.progress = make(".progress", {}, this.barLabel, this.bar, this.barDetail, button("Stop", () => this.stop()));
    this.work = make("", {}, make(".work", {}, this.player.element, this.panel), this.results);
    const status = make(".status", {}, this.progress, this.messages);
    this.element = make(".studio", {}, this.header, status, this.picker.element, this.work);
    this.element.dataset.lmSuppressShortcuts = "true"; // or JupyterLab takes the keys
    this.element.onfullscreenchange = () => this.update();
    this.acceptDrops();
    model.on("change:state", () => this.stateChanged());
    model.on("change:job", () => this.jobChanged());
    this.stateChanged();
    this.picker.refresh();
  }

  get state() {
    return this.model.get("state");
  }

  get job() {
    const job = this.model.get("job");
    return job.label ? job : null;
  }

  get isBusy() {
    return Boolean(this.job || this.transfer);
  }

  get shape() {
    return this.tool?.shape;
  }

  get stretch() {
    return this.tool?.stretch;
  }

  get takesHints() {
    return this.state.kind === "ball" && Boolean(this.state.runs) && !this.tool && !this.isBusy;
  }

  // What the user does.

  /** As `Kernel.ask`, but a failure is shown and gives undefined. Unless `quietly`, the last error is cleared. */
  async ask(name, values, { quietly } = {}) {
    if (!quietly) this.fail("");
    try {
      return await this.kernel.ask(name, values);
    } catch (error) {
      if (!(error instanceof Stopped)) this.fail(error.message);
    }
  }

  fail(message) {
    this.error = message;
    this.updateStatus();
  }

  use(tool) {
    this.tool = tool;
    this.error = "";
    if (tool?.holdsFirstFrame) this.player.seek(0);
    else if (tool?.shape && this.player.shown?.view === null) this.player.seek(this.state.main_frame);
    else if (tool) this.player.seek(this.player.wanted);
    this.update();
  }

  finish(name, values) {
    this.tool = null;
    this.ask(name, values).then(() => this.stateChanged());
  }

  hint(frame, x, y) {
    this.ask("hint", { frame, x, y });
  }

  pick(picking) {
    this.picking = picking;
    this.player.pause();
    if (picking) this.picker.refresh();
    this.update();
  }

  stop() {
    if (!this.transfer) return this.ask("stop");
    this.transfer.stopped = true;
    this.kernel.abandon();
  }

  upload(file) {
    if (!this.transfer) this.carry(`Uploading ${file.name}`, (transfer) => this.kernel.upload(file, transfer));
  }

  async download(kind) {
    this.header.scrollIntoView({ block: "nearest", behavior: "smooth" }); // the progress bar is up there
    const made = await this.ask("make", { kind });
    if (made) this.carry(`Downloading ${made.name}`, (transfer) => this.kernel.download(made, transfer));
  }

  async carry(label, move) {
    this.error = "";
    this.transfer = new Transfer(label, () => this.updateStatus());
    this.update();
    try {
      await move(this.transfer);
    } catch (error) {
      if (!(error instanceof Stopped)) this.error = error.message;
    }
    this.transfer = null;
    this.update();
  }

  acceptDrops() {
    const onFiles = (act) => (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      event.stopPropagation();
      act(event.dataTransfer.files[0]);
    };
    this.element.ondragover = onFiles(() => {});
    this.element.ondrop = onFiles((file) => file && this.upload(file));
  }

  // What Python does.

  stateChanged() {
    const { video, kind, runs } = this.state;
    if (video?.key !== this.videoKey) {
      Object.assign(this, { videoKey: video?.key, picking: false, tool: null, error: "" });
      this.player.shown = null;
      this.player.seek(0);
    } else if (video) this.player.reload();
    if (video && kind === "follow" && !runs && !this.job && !this.tool) this.tool = boxTool(this);
    this.update();
  }

  /** While new frames come in, the picture shows the latest, unless the user has moved to another. */
  jobChanged() {
    const { job, player } = this;
    const growing = job && job.frames > this.state.video.frames;
    if (growing && !player.playing && player.wanted === (this.followedTo ?? 0)) {
      player.seek((this.followedTo = job.frames - 1));
    }
    if (!job && this.followedTo) {
      if (player.wanted === this.followedTo) player.seek(0);
      this.followedTo = null;
    }
    if (job && this.tool?.holdsFirstFrame && !this.state.runs) this.tool = null;
    if (Boolean(job) !== this.hadJob) this.stateChanged();
    else this.updateStatus();
    if (growing) player.drawStrip(); // the slider grows with the video, even while the picture stays
    this.hadJob = Boolean(job);
  }

  frameShown() {
    const hasView = this.player.shown.view !== null;
    if (this.shape && hasView !== this.hadView) this.update();
    this.hadView = hasView;
  }

  // Drawing.

  update() {
    // A button that is replaced while it is held down would lose its click.
    if (this.element.querySelector("button:active")) return void requestAnimationFrame(() => this.update());
    const { video, kind } = this.state;
    const picking = this.picking || !video;
    const title = kind === "ball" ? "Track the ball in your video" : "Follow anything in your video";
    fill(
      this.header,
      make("h3.name", { title: video?.name ?? "" }, picking ? title : video.name),
      !picking && document.fullscreenEnabled && this.fullScreenButton(),
      video && button(picking ? "Back to the video" : "Choose another video", () => this.pick(!picking)),
    );
    this.picker.element.hidden = !picking;
    this.picker.element.disabled = Boolean(this.transfer);
    this.work.hidden = picking;
    this.element.ariaBusy = this.isBusy || Boolean(this.state.measuring);
    this.updateStatus();
    if (!video) return;
    this.player.element.classList.toggle("fmo-held", Boolean(this.tool?.holdsFirstFrame));
    const overview = kind === "ball" ? ballOverview : followOverview;
    const isTyping = this.tool && this.panel.querySelector("input:focus");
    if (!isTyping) fill(this.panel, this.tool ? this.tool.panel() : overview(this));
    fill(this.results, resultsOf(this));
    this.player.draw();
  }

  /** A larger picture makes for more exact clicks. */
  fullScreenButton() {
    if (document.fullscreenElement === this.element) return button("Leave full screen", () => document.exitFullscreen());
    return button("Full screen", () => this.element.requestFullscreen());
  }

  updateStatus() {
    const work = this.transfer ?? this.job;
    this.progress.hidden = !work;
    if (work) {
      const share = work.total ? Math.min(work.done / work.total, 1) : null;
      this.barLabel.textContent = work.label;
      if (share === null) this.bar.removeAttribute("value");
      else this.bar.value = share;
      this.barDetail.textContent = share === null ? (work.done ? `${work.done} frames` : "") : timeLeftText(share, work.seconds);
    }
    const { error, refusal, notice, partial, result } = this.state;
    const problem = this.silent ? SILENCE : this.error || (!this.transfer && (error || refusal));
    const showsVideo = !this.work.hidden && !work;
    const warnings = showsVideo ? [partial, ...(result?.notes ?? [])].filter(Boolean) : [];
    fill(
      this.messages,
      problem && make("p.error", { role: "alert" }, problem),
      warnings.map((text) => make("p.warning", {}, text)),
      showsVideo && notice && make("p.notice", { role: "status" }, notice),
    );
  }
}

function timeLeftText(share, seconds) {
  const percent = `${Math.floor(100 * share)}%`;
  if (seconds < 3 || !share) return percent;
  const leftS = (seconds * (1 - share)) / share;
  return `${percent}, about ${leftS < 90 ? `${Math.ceil(leftS)} s` : `${Math.round(leftS / 60)} min`} left`;
}

export default {
  render({ model, el }) {
    const page = new Page(model);
    el.append(page.element);
    return () => page.player.pause();
  },
};
