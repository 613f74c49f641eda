// The panel beside the player. It shows the overview, or the one tool that is in use, each with its instructions.

const SLOW_MOTION_FPS = [60, 100, 120, 240, 480, 960, 1000];
const FIRST_CORNERS = [[0.15, 0.85], [0.85, 0.85], [0.68, 0.35], [0.32, 0.35]]; // as shares of the picture

function section(title, ...children) {
  return make("section", {}, make("h4", {}, title), ...children);
}

function say(text) {
  return make("p", {}, text);
}

function row(...children) {
  return make(".row", {}, ...children);
}

function undoButton(page) {
  const { undo } = page.state;
  return button(undo ? `Undo ${undo}` : "Undo", () => page.ask("undo"), { disabled: !undo || page.isBusy });
}

/** A field for a length, which is kept in `tool[key]`. */
function metresField(name, tool, key) {
  const input = make("input", { type: "number", min: 0, step: "any", value: tool[key] ?? "" });
  input.oninput = () => (tool[key] = input.valueAsNumber || null);
  return make("label.field", {}, name, input);
}

function ballOverview(page) {
  const { runs } = page.state;
  const idle = Boolean(runs) && !page.isBusy;
  return [
    section("1. What to measure", courtMenu(page), courtStatus(page)),
    section(
      "2. Fix any mistakes",
      say("Is a mark wrong or missing? Pause, then click the ball in the picture."),
      row(button("Delete a stretch", () => page.use(stretchTool(page)), { disabled: !idle || !runs.length }), undoButton(page)),
    ),
    section("Slow motion?", rateMenu(page), trackAllButton(page)),
  ];
}

function courtMenu(page) {
  const { courts, setup, runs } = page.state;
  const choices = [["", "Choose a sport, or a stick…"], ...courts, ["rectangle", "Another court or table"], ["stick", "Physics: a metre stick"]];
  const needsTrack = (value) => ["rectangle", "stick"].includes(value) && !runs;
  const options = choices.map(([value, name]) => make("option", { value, disabled: needsTrack(value) }, name));
  const menu = make("select", { "aria-label": "What to measure" }, options);
  menu.value = setup.scale ? "stick" : Array.isArray(setup.court) ? "rectangle" : (setup.court ?? "");
  menu.onchange = () => {
    if (menu.value === "stick") page.use(stickTool(page));
    else if (menu.value === "rectangle") page.use(cornersTool(page, true));
    else page.ask("setup", { court: menu.value || null });
  };
  return menu;
}

function courtStatus(page) {
  const { setup, result, measuring, runs } = page.state;
  if (setup.scale) {
    const caution = "The ± of g leaves out depth: a ball 5% nearer than the stick reads 5% too high.";
    return [say(`The green stick is ${setup.scale[2]} m long. ${caution}`), row(button("Move the stick", () => page.use(stickTool(page))))];
  }
  if (!setup.court) return say("A sport gives km/h and line calls. A stick of known length gives metres and g.");
  if (!runs || measuring) return say(runs ? "Measuring…" : "The court is looked for once the ball is tracked.");
  const mark = () => page.use(cornersTool(page, Array.isArray(setup.court)));
  if (!result?.court) return [say("The court needs marking."), row(button("Mark the corners", mark, { primary: true }))];
  const how = setup.corners.length ? "These are your corners." : "Found the court.";
  return [say(`${how} The green lines should lie on the real ones.`), row(button("Move the corners", mark))];
}

function rateMenu(page) {
  const { video, fps, runs } = page.state;
  const given = fps && fps !== video.fps ? fps : "";
  const rates = [...new Set([...SLOW_MOTION_FPS, given || SLOW_MOTION_FPS[0]])];
  const menu = make(
    "select",
    { "aria-label": "Filmed at", disabled: page.isBusy || !runs, title: "Choosing a rate tracks the video again" },
    make("option", { value: "" }, `Filmed as the file says: ${Math.round(video.fps)} fps`),
    rates.map((rate) => make("option", { value: rate }, `Filmed at ${rate} fps`)),
  );
  menu.value = given;
  menu.onchange = () => page.ask("track", { fps: Number(menu.value) || null });
  return menu;
}

function trackAllButton(page) {
  const { was_stopped, video, fps } = page.state;
  const track = () => page.ask("track", { fps: fps && fps !== video.fps ? fps : null });
  return was_stopped && !page.isBusy && row(button("Track the whole video", track));
}

/** The buttons that end a tool with a shape. */
function shapeButtons(page, name, apply, canCancel = true) {
  const { shape } = page;
  const undo = () => {
    shape.undo();
    page.update();
  };
  return [
    page.player.shown?.view === null && say("This frame shows another camera's view. Move to the one with the play."),
    row(button(name, apply, { primary: true, disabled: !shape.isWhole || shape.toPlace > 0 || page.isBusy })),
    row(button("Undo last move", undo, { disabled: !shape.earlier.length }), canCancel && button("Cancel", () => page.use(null))),
  ];
}

function cornersTool(page, isRectangle) {
  const { setup, result, video, courts } = page.state;
  const guess = FIRST_CORNERS.map((shares) => shares.map((share, axis) => share * video.size[axis]));
  const known = setup.corners.length ? setup.corners : result?.court?.corners;
  const shape = new Shape("corners", known ?? guess, known ? [] : guess);
  const [width, length] = Array.isArray(setup.court) ? setup.court : [];
  const name = courts.find(([value]) => value === setup.court)?.[1] ?? "";
  const which = name.endsWith("singles")
    ? "the singles court: the inner sidelines"
    : name.endsWith("doubles")
      ? "the doubles court: the outer sidelines"
      : "the court or table";
  const tool = { shape, width, length };
  const apply = () => {
    if (isRectangle && !(tool.width > 0 && tool.length > 0)) return page.fail("Give the width and the length, in metres.");
    page.finish("setup", { court: isRectangle ? [tool.width, tool.length] : setup.court, corners: shape.points });
  };
  tool.panel = () =>
    section(
      isRectangle ? "Mark the corners" : `Corners: ${name.toLowerCase()}`,
      say(`Drag each ring to a corner of ${which}. The magnifier shows the exact spot.`),
      shape.toPlace > 0 && make("p.quiet", {}, `Still to place: ${shape.toPlace} of 4, shown in white.`),
      isRectangle && [metresField("Width (m)", tool, "width"), metresField("Length (m)", tool, "length")],
      shapeButtons(page, "Use these corners", apply),
      !isRectangle && setup.corners.length > 0 && row(button("Find them for me", () => page.finish("setup", { court: setup.court }))),
    );
  return tool;
}

function stickTool(page) {
  const { scale } = page.state.setup;
  const tool = { shape: new Shape("stick", scale?.slice(0, 2)), metres: scale?.[2] ?? 1 };
  const apply = () => {
    if (!(tool.metres > 0)) return page.fail("Give the stick's length, in metres.");
    page.finish("setup", { scale: [...tool.shape.points, tool.metres] });
  };
  tool.panel = () =>
    section(
      "Mark the stick",
      say("Drag along anything of known length, or click its two ends. It should be as far from the camera as the ball."),
      make("p.quiet", {}, "The first end becomes x = 0, y = 0."),
      metresField("Its length (m)", tool, "metres"),
      shapeButtons(page, "Use this stick", apply),
    );
  return tool;
}

/** It starts as the unbroken run of marks that is nearest to the frame shown. */
function stretchTool(page) {
  const { player, state } = page;
  const gap = ([first, last]) => Math.max(first - player.wanted, player.wanted - last, 0);
  const tool = { stretch: state.runs.reduce((best, run) => (gap(run) < gap(best) ? run : best)) };
  const set = (stretch) => {
    tool.stretch = stretch;
    page.update();
  };
  tool.panel = () => {
    const [first, last] = tool.stretch;
    return section(
      "Delete a stretch",
      say("The marks in the red part of the timeline will go. To change it, move to a frame and press:"),
      row(
        button("Start here", () => set([player.wanted, Math.max(last, player.wanted)])),
        button("End here", () => set([Math.min(first, player.wanted), player.wanted])),
      ),
      row(
        button(`Delete frames ${first} to ${last}`, () => page.finish("delete", { first, last }), { primary: true }),
        button("Cancel", () => page.use(null)),
      ),
    );
  };
  return tool;
}

function followOverview(page) {
  return section(
    "Check the result",
    say("Play the video. The box is pink while the object is in view, and orange while it is partly hidden."),
    say("If it drifts away, try a tighter box."),
    row(button("Draw another box", () => page.use(boxTool(page)), { disabled: page.isBusy }), undoButton(page)),
  );
}

function boxTool(page) {
  const shape = new Shape("box");
  const apply = () => {
    const [[x0, y0], [x1, y1]] = shape.points;
    const box = [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)].map(Math.round);
    page.finish("follow", { box });
  };
  const panel = () =>
    section(
      "Draw a box",
      say("Drag a box round the object on this first frame. Keep it tight, with little background."),
      shapeButtons(page, "Follow it", apply, Boolean(page.state.runs)),
    );
  return { shape, panel, holdsFirstFrame: true };
}
