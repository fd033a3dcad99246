// timeline.mjs PAGE PICTURE: shows a stall that a named thread caused, with the pointer on it.
import { Browser } from "../pages/browser.mjs";

await Browser.with(
  async (browser) => {
    await browser.open(process.argv[2]);
    const point = await browser.run(() => {
      const { trace, chart } = page;
      // Whatever else ran on this machine stays out of the picture.
      const own = new Set(trace.threadRows.filter(Boolean).map((row) => row.title));
      const isForeign = (value) => value >= FIRST_ITEM && !trace.threadRows[value - FIRST_ITEM];
      for (const row of trace.cpus.members) {
        const numbers = row.numbers().map((n, at) => (at % 2 && isForeign(n) ? NOTHING : n));
        row.unpacked = new Lane(numbers, false);
      }
      for (const stall of trace.stalls)
        stall.causes = stall.causes.filter((cause) => !cause || own.has(cause[1]));
      page.fillLists();

      const index = trace.stalls.findIndex(({ state, cut }) => state === WAIT && !cut);
      const { thread, ts, dur_ns } = trace.stalls[index];
      byId("stalls").children[index].click();
      page.show(ts - 110e6, ts + 70e6);
      const y = chart.topOf(trace.placeOf(thread)) + LANE_HEIGHT / 2;
      return {
        x: chart.xOf(ts - dur_ns / 2),
        y: y + chart.surface.canvas.getBoundingClientRect().top,
      };
    });
    await browser.mouse("mouseMoved", point);
    await browser.screenshot(process.argv[3]);
  },
  { width: 1280, height: 385 },
);
