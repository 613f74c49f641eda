// Small tools for the page. The files of this folder are joined into one module, so they import nothing.

/** An element. Strings among its children become text, never HTML, so a file's name cannot inject any. */
function make(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name || "div");
  element.classList.add(...classes.map((each) => `fmo-${each}`));
  for (const [key, value] of Object.entries(properties)) {
    if (key.startsWith("aria-") || key === "role") element.setAttribute(key, value);
    else element[key] = value;
  }
  fill(element, ...children);
  return element;
}

/** Replace an element's children, leaving out those that are null, false or "". */
function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter(Boolean));
}

function button(label, onclick, properties = {}) {
  const { primary, ...rest } = properties;
  return make(primary ? "button.button.primary" : "button.button", { type: "button", onclick, ...rest }, label);
}

function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}

/** Seconds as 1:02.5. */
function clockText(seconds) {
  const tenths = Math.round(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

function sizeText(bytes) {
  return bytes >= 1e9 ? `${(bytes / 1e9).toFixed(1)} GB` : `${(bytes / 1e6).toFixed(bytes < 1e7 ? 1 : 0)} MB`;
}
