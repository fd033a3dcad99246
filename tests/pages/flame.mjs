// flame.mjs FOLDER: uses the flame graphs of the fixture's story as a reader would.
import assert from "node:assert/strict";
import { Browser } from "./browser.mjs";

const folder = process.argv[2];

/** @type {(browser: Browser, name: string) => Promise<?{x: number, y: number, share: number}>} */
const boxOf = (browser, name) =>
  browser.run((wanted) => {
    const { left, top } = page.graph.surface.canvas.getBoundingClientRect();
    const placed = page.graph.rows.flat().find(({ box }) => box.label.name === wanted);
    if (!placed) return null;
    const y = top + MARGIN + placed.box.depth * ROW_HEIGHT + 2 - page.graph.surface.top;
    const share = Number((placed.width / page.graph.rows[0][0].width).toFixed(3));
    return { x: Math.round(left + placed.x + placed.width - 4), y: Math.round(y), share };
  }, name);

async function tipOf(browser, name) {
  const { x, y } = await boxOf(browser, name);
  await browser.mouse("mouseMoved", { x, y });
  return browser.text("#tip");
}

const colourOf = async (browser, name) => browser.colourAt(await boxOf(browser, name));

async function showsSharesAndKinds(browser) {
  assert.match(await browser.text("#summary"), /mode cpu · 60\.0 ms · 60 samples/);
  assert.match(await browser.text("#caveats"), /16\.67%\) in stacks cut short.*lost 7 events/);
  assert.equal((await boxOf(browser, "spin")).share, 0.5);
  assert.match(await tipOf(browser, "spin"), /native · \/bin\/server\n30\.0 ms · 50\.0% of all/);
  assert.match(await tipOf(browser, "[cut]"), /10\.0 ms/);
  const colours = new Set();
  for (const name of ["main", ...["open", "search", "score"].map((end) => `org.demo.Index.${end}`)])
    colours.add(await colourOf(browser, name));
  assert.equal(colours.size, 4);
  assert.match(await browser.text("#functions"), /^spin\t50\.0%\t50\.0%/);
  assert.match(await browser.text("#functions"), /deep\t16\.7%\t16\.7%/);
}

async function zooms(browser) {
  const { x, y } = await boxOf(browser, "hog");
  await browser.click({ x, y });
  assert.equal((await boxOf(browser, "spin")).share, 0.75);
  assert.equal(await boxOf(browser, "api"), null);
  await browser.press("Escape");
  assert.equal((await boxOf(browser, "spin")).share, 0.5);
}

async function searches(browser) {
  const plain = await colourOf(browser, "deep");
  for (const [query, matched] of [
    ["DEEP", /^10\.0 ms matched, 16\.7%/],
    ["main|spin", /^40\.0 ms matched, 66\.7%/],
    ["alert(2", /^10\.0 ms matched/],
    ["alert(2)", /^10\.0 ms matched/],
    ["absent", /^0 matched/],
  ]) {
    await browser.press("/");
    await browser.type(query);
    assert.match(await browser.text("#matched"), matched);
    assert.notEqual(await colourOf(browser, "deep"), plain);
    await browser.press("Escape");
  }
  assert.equal(await colourOf(browser, "deep"), plain);
  await browser.click("#functions tr");
  assert.match(await browser.text("#matched"), /^30\.0 ms matched/);
}

async function keepsNamesText(browser) {
  const script = "</script><script>alert(1)</script><!--";
  const image = "<img src=x onerror=alert(2)>";
  assert.ok((await tipOf(browser, image)).startsWith(`${image}\nunknown · ${script}\n`));
  assert.ok(await boxOf(browser, 'a;b\\x0a"\\\\x1b[31m\\xe2\\x80\\xae\\xc3'));
  assert.ok((await browser.text("#functions")).includes(script));
  assert.equal(await browser.run(() => document.querySelectorAll("script, img, b").length), 2);
}

async function regroups(browser) {
  await browser.choose("group", "none");
  assert.equal((await boxOf(browser, "main")).share, 0.667);
  await browser.choose("order", "leaves");
  const [spin, main] = [await boxOf(browser, "spin"), await boxOf(browser, "main")];
  assert.ok(spin.y < main.y);
  assert.equal(main.share, 0.5);
}

async function showsStates(browser) {
  assert.equal(
    await colourOf(browser, "io_schedule"),
    await browser.run(() => themeColour("blocked")),
  );
  assert.equal(await colourOf(browser, "spin"), await browser.run(() => themeColour("run")));
  assert.match(await tipOf(browser, "epoll_wait"), /wait 30\.0 ms \(60\.0%\)\nsleep 20\.0 ms/);
  assert.match(await browser.text("#summary"), /270 ms/);
  await browser.click("#states button:nth-child(3)");
  assert.match(await browser.text("#summary"), /120 ms/);
}

async function showsChange(browser) {
  assert.match(await tipOf(browser, "spin"), /before 10\.0 ms, after 30\.0 ms: \+20\.0 ms/);
  assert.match(await colourOf(browser, "spin"), /^#[ef].[6-a].[6-a].$/);
  assert.match(await colourOf(browser, "deep"), /^#(..)\1\1$/);
  await browser.choose("side", "1");
  assert.equal((await boxOf(browser, "spin")).share, 0.25);
}

async function reachesTheDeepestFrame(browser) {
  await browser.run(() => (byId("scroller").scrollTop = 1e9));
  await browser.drawn();
  assert.match(await tipOf(browser, "f5000"), /^f5000\n/);
}

await Browser.with(async (browser) => {
  const pages = {
    cpu: [showsSharesAndKinds, zooms, keepsNamesText, searches, regroups],
    wall: [showsStates],
    diff: [showsChange],
    deep: [reachesTheDeepestFrame],
    empty: [async () => assert.match(await browser.text("#summary"), /mode cpu · 0/)],
  };
  for (const [name, checks] of Object.entries(pages)) {
    await browser.open(`${folder}/${name}.html`);
    for (const check of checks) await check(browser);
  }
});
