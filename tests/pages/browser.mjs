// Drives headless Chromium through its DevTools pipe. $CHROMIUM names another binary.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const FLAGS = [
  "--headless",
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--remote-debugging-pipe",
  ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
];

/** One tab. */
export class Browser {
  /** @type {string[]} errors, dialogs, and requests for anything but the page itself */
  faults = [];
  #calls = new Map();
  #lastId = 0;
  #session;
  #url = "";
  #loaded = () => {};
  #process;

  /** @param {import("node:child_process").ChildProcess} chromium */
  constructor(chromium) {
    let unread = "";
    this.#process = chromium;
    chromium.stdio[4].setEncoding("utf8").on("data", (text) => {
      const messages = (unread + text).split("\0");
      unread = messages.pop();
      for (const message of messages) this.#receive(JSON.parse(message));
    });
    chromium.on("exit", () =>
      this.#calls.forEach(({ reject }) => reject(new Error("Chromium ended"))),
    );
  }

  /**
   * Runs `work` with a tab of this size, and fails if the pages that it opened had any fault.
   * @param {(browser: Browser) => Promise<void>} work
   */
  static async with(work, { width = 1400, height = 800, scale = 1, scheme = "light" } = {}) {
    const profile = await mkdtemp(join(tmpdir(), "tidemark-chromium-"));
    const chromium = spawn(
      process.env.CHROMIUM ?? "chromium",
      [...FLAGS, `--user-data-dir=${profile}`],
      {
        stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
      },
    );
    const ended = once(chromium, "close");
    const browser = new Browser(chromium);
    try {
      await browser.#openTab({ width, height, deviceScaleFactor: scale, mobile: false }, scheme);
      await work(browser);
      if (browser.faults.length) throw new Error(browser.faults.join("\n"));
    } finally {
      browser.#session = undefined;
      browser.call("Browser.close").catch(() => {});
      await ended;
      await rm(profile, { recursive: true, force: true, maxRetries: 10 });
    }
  }

  async #openTab(metrics, scheme) {
    const { targetId } = await this.call("Target.createTarget", { url: "about:blank" });
    this.#session = (
      await this.call("Target.attachToTarget", { targetId, flatten: true })
    ).sessionId;
    for (const domain of ["Page", "Runtime", "Log", "Network"]) await this.call(`${domain}.enable`);
    await this.call("Emulation.setDeviceMetricsOverride", metrics);
    await this.call("Emulation.setEmulatedMedia", {
      features: [{ name: "prefers-color-scheme", value: scheme }],
    });
  }

  #receive({ id, result, error, method, params }) {
    const call = this.#calls.get(id);
    this.#calls.delete(id);
    if (call) error ? call.reject(new Error(error.message)) : call.resolve(result);
    if (method === "Page.loadEventFired") this.#loaded();
    if (method === "Runtime.exceptionThrown")
      this.faults.push(params.exceptionDetails.exception?.description);
    if (method === "Log.entryAdded" && params.entry.level === "error")
      this.faults.push(params.entry.text);
    if (method === "Network.requestWillBeSent" && params.request.url !== this.#url)
      this.faults.push(`request for ${params.request.url}`);
    if (method === "Page.javascriptDialogOpening") {
      this.faults.push(`dialog: ${params.message}`);
      this.call("Page.handleJavaScriptDialog", { accept: false });
    }
  }

  /** @param {string} method of the DevTools protocol */
  call(method, params = {}) {
    const id = ++this.#lastId;
    this.#process.stdio[3].write(
      `${JSON.stringify({ id, method, params, sessionId: this.#session })}\0`,
    );
    return new Promise((resolve, reject) => this.#calls.set(id, { resolve, reject }));
  }

  /** Loads a file and waits until it is drawn. */
  async open(path) {
    const loaded = new Promise((resolve) => (this.#loaded = resolve));
    this.#url = pathToFileURL(path).href;
    await this.call("Page.navigate", { url: this.#url });
    await loaded;
    await this.drawn();
  }

  /** Calls a function in the page, and gives its result. */
  async run(action, ...args) {
    const { result, exceptionDetails } = await this.call("Runtime.evaluate", {
      expression: `(${action})(...${JSON.stringify(args)})`,
      awaitPromise: true,
      returnByValue: true,
    });
    if (exceptionDetails) throw new Error(exceptionDetails.exception.description);
    return result.value;
  }

  drawn() {
    return this.run(
      () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
    );
  }

  /** @param {string} selector @returns {Promise<string>} the text that a reader sees in it */
  text(selector) {
    return this.run((wanted) => {
      const found = document.querySelector(wanted);
      return found.checkVisibility() ? found.innerText : "";
    }, selector);
  }

  /** @param {string} type @param {{x: number, y: number}} at */
  async mouse(type, at, more = {}) {
    await this.call("Input.dispatchMouseEvent", { type, ...at, ...more });
    await this.drawn();
  }

  /** @param {string | {x: number, y: number}} target a selector or a point */
  async click(target) {
    const at = typeof target === "string" ? await this.middleOf(target) : target;
    await this.drag(at, at);
  }

  async drag(from, to, modifiers = 0) {
    const left = { button: "left", clickCount: 1, modifiers };
    await this.mouse("mousePressed", from, left);
    if (to !== from) await this.mouse("mouseMoved", to, left);
    await this.mouse("mouseReleased", to, left);
  }

  middleOf(selector) {
    return this.run((wanted) => {
      const { x, y, width, height } = document.querySelector(wanted).getBoundingClientRect();
      return { x: x + width / 2, y: y + height / 2 };
    }, selector);
  }

  async press(key) {
    for (const type of ["keyDown", "keyUp"])
      await this.call("Input.dispatchKeyEvent", { type, key });
    await this.drawn();
  }

  async type(text) {
    await this.call("Input.insertText", { text });
    await this.drawn();
  }

  /** Chooses an option of a select. */
  async choose(id, value) {
    await this.run(
      (...[name, choice]) => {
        const select = document.getElementById(name);
        select.value = choice;
        select.dispatchEvent(new Event("change"));
      },
      id,
      value,
    );
    await this.drawn();
  }

  /** @param {{x: number, y: number}} at @returns {Promise<string>} the canvas's colour, as #rrggbb */
  colourAt(at) {
    return this.run(({ x, y }) => {
      const canvas = document.querySelector("canvas");
      const { left, top } = canvas.getBoundingClientRect();
      const [r, g, b] = canvas.getContext("2d").getImageData(x - left, y - top, 1, 1).data;
      return `#${((r << 16) | (g << 8) | b).toString(16).padStart(6, "0")}`;
    }, at);
  }

  async screenshot(path) {
    await writeFile(path, Buffer.from((await this.call("Page.captureScreenshot")).data, "base64"));
  }
}
