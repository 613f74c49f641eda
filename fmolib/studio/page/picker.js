// Choosing a video: upload one, drop one, or pick one from the machine that runs the notebook.

class Picker {
  constructor(page) {
    this.page = page;
    const input = make("input", { type: "file", hidden: true, accept: ["video/*", ...page.state.suffixes].join() });
    input.onchange = () => {
      const [file] = input.files;
      input.value = ""; // or choosing the same file again would do nothing
      if (file) page.upload(file);
    };
    const upload = make(
      ".drop",
      {},
      button("Upload a video", () => input.click(), { primary: true }),
      make("p", {}, "or drop it here. Any length, straight from a phone."),
      make("p.quiet", {}, "It goes only to the computer that runs this notebook."),
      input,
    );
    this.place = make("p.quiet.place");
    this.list = make(".files", { role: "group", "aria-label": "Files" });
    const browse = make(".browse", {}, make("h4", {}, "Or pick one that is already there"), this.place, this.list);
    this.element = make("fieldset.picker", {}, upload, browse);
    this.folder = page.state.folder;
  }

  async refresh(key = this.folder) {
    const folder = await this.page.ask("list", { key }, { quietly: true });
    if (!folder) return;
    this.folder = key;
    this.place.textContent = this.place.title = folder.name;
    const row = (name, detail, onclick) =>
      make("button.file", { type: "button", onclick }, make("span.name", {}, name), make("span.quiet", {}, detail));
    const rows = folder.entries.map((entry) =>
      "bytes" in entry
        ? row(entry.name, sizeText(entry.bytes), () => this.page.ask("open", { key: entry.key }))
        : row(entry.name, "folder ›", () => this.refresh(entry.key)),
    );
    fill(
      this.list,
      folder.parent && row("‹ Up one folder", "", () => this.refresh(folder.parent)),
      rows,
      !folder.entries.some((entry) => "bytes" in entry) && make("p.quiet", {}, "No videos in this folder."),
      folder.unlisted > 0 && make("p.quiet", {}, `${folder.unlisted} more are not listed.`),
    );
  }
}
