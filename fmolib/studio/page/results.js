// Under the player: headline figures, the table, the plot and the downloads.

const LEAD_S = 0.4; // a click on a row plays from this long before it

function resultsOf(page) {
  const { video, result, measuring, downloads, runs, kind } = page.state;
  if (!runs) return [];
  const foundNothing = kind === "ball" && !runs.length;
  const figures = (result?.figures ?? []).map(([value, name]) =>
    make(".figure", {}, make("strong", {}, value), " ", make("span.quiet", {}, name)),
  );
  const buttons = downloads.map((each) => button(each.label, () => page.download(each.kind), { disabled: page.isBusy }));
  return [
    make(
      ".headline",
      {},
      make("h4.name", { title: video.name }, `Results for ${video.name}`),
      measuring && make("span.quiet.measuring", {}, "Measuring…"),
      foundNothing ? make("span", {}, "No ball is marked. Find a frame that shows it, and click it.") : figures,
    ),
    make(".row.downloads", { role: "group", "aria-label": "Downloads" }, make("h4", {}, "Download"), buttons),
    result?.table?.rows.length > 0 && tableOf(result.table, page),
    result?.plot && make("img.plot", { src: result.plot, alt: `A plot of ${video.name}` }),
  ];
}

function tableOf({ columns, rows }, page) {
  const play = (frame) => {
    page.element.scrollIntoView({ block: "start", behavior: "smooth" });
    page.player.playFrom(Math.max(Math.round(frame - LEAD_S * page.state.fps), 0));
  };
  const head = make("tr", {}, [...columns, ""].map((name) => make("th", {}, name)));
  const body = rows.map(({ frame, cells }) =>
    make(
      "tr",
      { onclick: () => play(frame) },
      cells.map((cell) => make("td", {}, cell)),
      make("td", {}, make("button.link", { type: "button" }, "Watch")),
    ),
  );
  return make(".table", {}, make("table", {}, make("thead", {}, head), make("tbody", {}, body)));
}
