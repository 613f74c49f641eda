// Asking Python for something, and moving files to and from it in pieces.

const PATIENCE_MS = 8000;
const SLOW_ASKS = ["sharp", "make"]; // Python answers these when their work is done

class Kernel {
  /** `onSilence` is told whether Python has left a question unanswered for long. */
  constructor(model, onSilence) {
    this.model = model;
    this.onSilence = onSilence;
    this.waiting = new Map();
    this.prefix = Math.random().toString(36).slice(2); // every view of the widget hears every answer
    this.asked = 0;
    model.on("msg:custom", (message, buffers) => this.receive(message, buffers));
  }

  /** Calls the widget's method `_on_NAME`. Resolves to its result, with any bytes as `buffer`. */
  ask(name, values = {}, buffers = []) {
    const id = `${this.prefix}-${this.asked++}`;
    return new Promise((resolve, reject) => {
      const onLate = () => {
        this.onSilence(true);
        if (name === "frame") this.abandon(id); // if the connection lost it, the player must be able to ask again
      };
      const timer = SLOW_ASKS.includes(name) ? null : setTimeout(onLate, PATIENCE_MS);
      this.waiting.set(id, { resolve, reject, timer });
      try {
        this.model.send({ id, ask: name, with: values }, undefined, buffers);
      } catch {
        this.onSilence(true);
      }
    });
  }

  receive(message, buffers) {
    this.onSilence(false);
    const question = this.take(message.id);
    if (!question) return;
    if (message.error) question.reject(new Error(message.error));
    else question.resolve(message.result && { ...message.result, buffer: buffers?.[0] });
  }

  take(id) {
    const question = this.waiting.get(id);
    this.waiting.delete(id);
    clearTimeout(question?.timer);
    return question;
  }

  /** Stop waiting for some answers, or for all. */
  abandon(...ids) {
    for (const id of ids.length ? ids : [...this.waiting.keys()]) this.take(id)?.reject(new Stopped());
  }

  /** One piece at a time, so that neither side holds more. `transfer.step` throws if the user has stopped it. */
  async upload(file, transfer) {
    const pieceBytes = this.model.get("state").piece_bytes;
    try {
      await this.ask("begin_upload", { name: file.name, size: file.size });
      for (let offset = 0; offset < file.size; offset += pieceBytes) {
        transfer.step(offset, file.size);
        const piece = await file.slice(offset, offset + pieceBytes).arrayBuffer();
        await this.ask("piece", { offset }, [piece]);
      }
      transfer.step(file.size, file.size);
      await this.ask("finish_upload");
    } catch (error) {
      this.ask("cancel_upload").catch(() => {});
      throw error instanceof DOMException ? new Error(`${file.name}: the browser cannot read it as a file`) : error;
    }
  }

  /** Each piece becomes a Blob at once, which the browser may keep on disk. */
  async download(made, transfer) {
    const pieces = [];
    for (let offset = 0; offset < made.bytes; offset += pieces.at(-1).size) {
      transfer.step(offset, made.bytes);
      const { buffer } = await this.ask("fetch", { offset });
      if (!buffer?.byteLength) throw new Error(`${made.name}: the download broke off; try again`);
      pieces.push(new Blob([buffer]));
    }
    const address = URL.createObjectURL(new Blob(pieces, { type: "application/octet-stream" }));
    make("a", { href: address, download: made.name }).click();
    setTimeout(() => URL.revokeObjectURL(address), 60_000);
  }
}

class Stopped extends Error {}

/** An upload or download under way, in the form of Python's `job`, so that one progress bar shows either. */
class Transfer {
  constructor(label, onChange) {
    Object.assign(this, { label, onChange, done: 0, total: null, seconds: 0, stopped: false });
    this.startedMs = performance.now();
  }

  step(done, total) {
    if (this.stopped) throw new Stopped();
    Object.assign(this, { done, total, seconds: (performance.now() - this.startedMs) / 1000 });
    this.onChange();
  }
}
