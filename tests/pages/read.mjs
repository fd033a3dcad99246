// read.mjs FILE SELECTOR...: opens a page, and prints the text of some of its parts.
import { Browser } from "./browser.mjs";

await Browser.with(async (browser) => {
  await browser.open(process.argv[2]);
  for (const selector of process.argv.slice(3)) console.log(await browser.text(selector));
});
