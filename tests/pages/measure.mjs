// measure.mjs timeline|flame FILE: how long a page takes to open, and to draw while it is used.
import { Browser } from "./browser.mjs";

const [kind, file] = process.argv.slice(2);
const ROUNDS = 5;
const FRAMES = 60;

/** @param {number[]} values @param {number} part */
const quantile = (values, part) =>
  values.sort((a, b) => a - b)[Math.floor(part * (values.length - 1))];

/** In the page: the time of each frame of a pan. Reading a pixel back makes the canvas finish. */
async function pan(share, frames) {
  const { bins, surface } = page.chart;
  const times = [];
  bins.show(0, bins.length * share);
  for (let frame = 0; frame < frames; frame++) {
    await new Promise(requestAnimationFrame);
    const start = performance.now();
    bins.pan(3);
    surface.clear();
    surface.paint();
    surface.pen.getImageData(0, 0, 1, 1);
    times.push(performance.now() - start);
  }
  return times;
}

function search() {
  const start = performance.now();
  inputById("search").value = "1";
  page.search(null);
  page.graph.paint();
  page.graph.surface.pen.getImageData(0, 0, 1, 1);
  return performance.now() - start;
}

await Browser.with(async (browser) => {
  const opens = [];
  for (let round = 0; round < ROUNDS; round++) {
    await browser.open(file);
    opens.push(await browser.run(() => performance.now()));
  }
  const figures = [
    `opens in ${quantile(opens, 0.5).toFixed(0)} ms (slowest ${Math.max(...opens).toFixed(0)})`,
  ];
  if (kind === "flame") figures.push(`searches in ${(await browser.run(search)).toFixed(0)} ms`);
  for (const share of kind === "timeline" ? [0.8, 0.01, 0.0002] : []) {
    const times = await browser.run(pan, share, FRAMES);
    const [median, high] = [0.5, 0.95].map((part) => quantile(times, part).toFixed(1));
    figures.push(`a frame of ${100 * share}% takes ${median} ms (p95 ${high})`);
  }
  console.log(`  ${figures.join("\n  ")}`);
});
