// timeline.mjs FOLDER: uses the timelines of the fixture as a reader would.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Browser } from "./browser.mjs";

const folder = process.argv[2];
const SHIFT = 8;
const ODD = "</script><b>\\x1b\\xc3";

/** The point on a row's bar, above its label, at so many milliseconds into the trace. */
const pointOf = (browser, title, ms) =>
  browser.run(
    (wanted, time) => {
      const { left, top } = page.chart.surface.canvas.getBoundingClientRect();
      const place = page.trace.rows.findIndex((row) => row.title === wanted);
      const y = place < 0 ? AXIS_HEIGHT / 2 : page.chart.topOf(place) + BAR_TOP + 1;
      return { x: Math.round(left + page.chart.xOf(time)), y: Math.round(top + y) };
    },
    title,
    ms * 1e6,
  );

async function tipOf(browser, title, ms) {
  await browser.mouse("mouseMoved", await pointOf(browser, title, ms));
  return browser.text("#tip");
}

const shownMs = (browser) =>
  browser.run(() => [page.chart.bins.min / 1e6, page.chart.bins.max / 1e6]);
const titles = (browser) => browser.run(() => page.trace.rows.map((row) => row.title));
const assertNear = (got, wanted, slack) =>
  assert.ok(Math.abs(got - wanted) <= slack, `${got} is not near ${wanted}`);

async function coloursByState(browser) {
  const states = { 5: "sleep", 35: "wait", 55: "run", 65: "blocked", 85: "unknown", 95: "blocked" };
  for (const [ms, state] of Object.entries(states)) {
    const colour = await browser.colourAt(await pointOf(browser, "api", ms));
    assert.equal(colour, await browser.run((name) => themeColour(name), state), `at ${ms} ms`);
  }
  assert.ok(!(await titles(browser)).includes("neighbour"));
}

async function tellsOnHover(browser) {
  assert.equal(
    await tipOf(browser, "api", 35),
    "api 101\nwait 30.0 ms\nwoken by hog 102\nmeanwhile on CPU 0: hog (30.0 ms)\n−0.030000 to 0.000000",
  );
  assert.match(await tipOf(browser, "hog", 35), /run 40\.0 ms on CPU 0\nwoken by an interrupt/);
  assert.match(await tipOf(browser, "CPU 0", 35), /^hog 102\non CPU 0 for 40\.0 ms/);
  assert.match(await tipOf(browser, "CPU 0", 70), /idle 20\.0 ms/);
  assert.match(await tipOf(browser, "CPU 1", 72), /^neighbour 104\non CPU 1 for 5\.00 ms/);
  assert.match(await tipOf(browser, "CPU 0", 85), /not known for 10\.0 ms/);
  assert.match(await tipOf(browser, "the axis", 85), /lost 7 events/);
  assert.equal(await browser.text("#caveats"), "lost 7 events");
}

async function keepsNamesText(browser) {
  const script = "</script><script>alert(1)</script><!--";
  assert.ok((await tipOf(browser, ODD, 65)).startsWith(`${ODD} 103\n`));
  assert.ok((await tipOf(browser, "the axis", 51)).endsWith(`trigger: ${script}`));
  const op = `<img src=x onerror=alert(2)>\ngc of 10.0 ms\ncause: ${script}\n`;
  assert.ok((await tipOf(browser, "gc", 35)).startsWith(op));
  assert.equal(await browser.run(() => document.querySelectorAll("script, img, #tip b").length), 2);
}

async function drawsArrows(browser) {
  const [hog, api] = [await pointOf(browser, "hog", 20), await pointOf(browser, "api", 20)];
  const between = { x: hog.x, y: Math.max(hog.y, api.y) - 3 };
  const withArrow = await browser.colourAt(between);
  await browser.click("#arrows");
  assert.notEqual(await browser.colourAt(between), withArrow);
}

async function zoomsAndPans(browser) {
  const marker = await pointOf(browser, "api", 30);
  await browser.mouse("mouseWheel", marker, { deltaX: 0, deltaY: -360 });
  await browser.run(async () => {
    while (page.chart.bins.max === page.chart.bins.length) await new Promise(requestAnimationFrame);
  });
  const [min, max] = await shownMs(browser);
  assert.ok(max - min < 50);
  assertNear((await pointOf(browser, "api", 30)).x, marker.x, 4);
  await browser.drag(marker, { x: marker.x - 100, y: marker.y });
  assertNear((await pointOf(browser, "api", 30)).x, marker.x - 100, 4);
  await browser.press("Escape");
  assert.deepEqual(await shownMs(browser), [0, 100]);
}

async function measures(browser) {
  await browser.drag(await pointOf(browser, "api", 35), await pointOf(browser, "api", 55), SHIFT);
  const [, run, wait] = /run .*\((.*)%\)\nwait .*\((.*)%\)/.exec(await tipOf(browser, "api", 45));
  assertNear(run, 25, 1);
  assertNear(wait, 75, 1);
}

async function filtersAndGoesToStalls(browser) {
  await browser.press("/");
  await browser.type("hog");
  assert.deepEqual((await titles(browser)).slice(-2), ["server-101", "hog"]);
  assert.match(
    await browser.text("#stalls button"),
    /^30\.0 ms api\nwait · behind hog \(30\.0 ms\)/,
  );
  await browser.click("#stalls button");
  assert.ok((await titles(browser)).includes("api"));
  assert.deepEqual(await shownMs(browser), [0, 90]);
}

/** Bins of any size add up to what `stat` makes of the same recording. */
async function agreesWithStat(browser) {
  const rows = readFileSync(`${folder}/random.json`, "utf8").trim().split("\n").map(JSON.parse);
  const states = ["run", "stolen", "wait", "throttled", "sleep", "blocked"];
  const wanted = rows
    .filter((row) => row.type === "thread")
    .map((row) => [row.tid, states.map((state) => row[`${state}_ns`])]);
  assert.ok(wanted.length > 20);
  for (const count of [1, 7, 1000]) {
    const got = await browser.run((bins) => {
      const edge = (bin) => Math.round((page.trace.data.dur_ns * bin) / bins);
      return page.trace.threadRows.filter(Boolean).map(({ lane, note }) => {
        const [sums, ns] = [STATES.map(() => 0), new Float64Array(CLASSES)];
        for (let bin = 0; bin < bins; bin++) {
          lane.sum(ns, lane.spanAt(edge(bin)), edge(bin), edge(bin + 1));
          STATES.forEach((_, state) => (sums[state] += ns[state]));
        }
        return [Number(note), sums];
      });
    }, count);
    assert.deepEqual(Object.fromEntries(got), Object.fromEntries(wanted));
  }
}

await Browser.with(async (browser) => {
  const pages = {
    story: [
      coloursByState,
      tellsOnHover,
      keepsNamesText,
      drawsArrows,
      zoomsAndPans,
      measures,
      filtersAndGoesToStalls,
    ],
    random: [agreesWithStat],
  };
  for (const [name, checks] of Object.entries(pages)) {
    await browser.open(`${folder}/${name}.html`);
    for (const check of checks) await check(browser);
  }
});
