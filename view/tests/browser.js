// Drives traces in headless Chromium. `tests/it/trace.rs` writes them, and runs this with the folder and Chromium's path.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const [folder, executablePath] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());

/** The tests share a tab, which is much quicker than one each. */
const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
// A busy machine is no failure.
page.setDefaultTimeout(120_000);
const complaints = [];
page.on("console", (message) => complaints.push(message.text()));
page.on("pageerror", (error) => complaints.push(error.stack));
page.on("request", (request) => request.isNavigationRequest() || complaints.push(request.url()));

/** Runs a test on a page, which must log no error and fetch nothing. */
function onPage(file, title, drive) {
  test(title, async () => {
    await page.goto(pathToFileURL(join(folder, file)).href);
    await drive();
    assert.deepEqual(complaints.splice(0), []);
  });
}

const ROW_EDGE = { x: 4, y: 8 };

/** Without the breaks of wrapped lines. */
const flat = (content) => content.replace(/\s+/g, " ").trim();
const text = async (selector) => flat(await page.locator(selector).first().textContent());
const texts = async (selector) => (await page.locator(selector).allTextContents()).map(flat);
const count = (selector) => page.locator(selector).count();
const box = (selector) => page.locator(selector).first().boundingBox();
const press = (key) => page.keyboard.press(key);
const step = () => text("#steps [aria-current] span");
/** The first run of a pass that did anything. */
const busyPass = (name) => page.locator("#steps a:not(.idle)", { has: page.getByText(name, { exact: true }) }).first();
const goTo = (name) => busyPass(name).click();
const view = async () => (await page.locator("#graph").getAttribute("viewBox")).split(" ").map(Number);
const scroll = (deltaY) => page.locator("#graph").dispatchEvent("wheel", { deltaY });

/** Clicks at the left edge of a row, where there is no link. */
async function clickRow(pane, content) {
  const row = page.locator(`${pane} .row`, { hasText: content }).first();
  await row.hover({ position: ROW_EDGE });
  // A pane makes its rows anew in the frame after it has scrolled, and a click that spans this would be lost.
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
  await row.click({ position: ROW_EDGE });
}

/** Searches, which selects the first hit, and leaves the search box. */
async function find(query) {
  await page.fill("#search", query);
  await press("Escape");
}

/** Whether all of one element is within the part of a pane that is in sight. */
async function isInSight(selector, pane) {
  const [inner, outer] = [await box(selector), await box(pane)];
  const isWithin = (start, size) => inner[start] >= outer[start] - 1 && inner[start] + inner[size] <= outer[start] + outer[size] + 1;
  return isWithin("x", "width") && isWithin("y", "height");
}

/** Where in the drawing each node that has been drawn is. */
const places = () => page.locator("#graph .node").evaluateAll((nodes) =>
  nodes.map((node) => [node.dataset.node, ["x", "y"].map((it) => node.querySelector(".body").getAttribute(it)).join()]));

onPage("odd.html", "names and source stay text", async () => {
  const name = `</script><b id='x'>"quoted" & <!--`;
  assert.equal(await text("#function"), name);
  assert.match(await text("#source"), /<img src=x onerror=console.error\(1\)>/);
  assert.match(await text("#picture"), /<img id=x>/);
  await find("<img");
  assert.match(await text("#details h3"), /<img id=x>/);
  assert.equal(await count("#x, img"), 0);
});

onPage("odd.html", "arrow keys step, and a changed line shows what it was", async () => {
  assert.equal(await step(), "input");
  await press("ArrowDown");
  assert.equal(await text("#step-name"), "after simplify-calls: no change");
  await press("ArrowUp");
  await press("ArrowRight");
  assert.equal(await step(), "rewrite");
  assert.equal(await text("#changes"), "+1 ~1 −3");
  const [gap] = /%\d+/.exec((await texts("#listing .removed")).find((line) => line.includes(`"gap"`)));
  assert.match(await text("#listing .added"), /^\+.* = Add .*; by sub-neg$/);
  assert.match(await text("#listing .changed"), /^~.* = Xor /);
  assert.ok(!(await text("#listing .changed")).includes(gap));
  assert.match(await text("#listing .former"), new RegExp(`^was.* = Xor .*${gap}`));
  for (const [change, opcode] of [["removed", "Sub"], ["added", "Add"], ["changed", "Xor"]]) {
    assert.match(await text(`#graph .node.${change} > text`), new RegExp(opcode));
  }
  // A tuple is spelled as in a .fir file.
  assert.ok((await texts("#listing .row")).some((line) => /^%\d+ \(memory %\d+, value 0 %\d+: i32.*\) = Call\(.*\) %\d+, @first/.test(line)));
});

onPage("odd.html", "a click tells a node's story, and marks it everywhere", async () => {
  await clickRow("#listing", `"gap"`);
  const details = await text("#details");
  assert.match(details, /Sourceodd.ll:4 %gap = sub.*Inputs%\d+ y \(value 1 of Start\)%\d+ minus \(Sub\)Users%\d+ .* \(Xor\)/);
  assert.match(details, /in the inputreplaced by %\d+ gap \(Add\) in rewrite, by sub-neg/);
  assert.match(await text("#source .selected"), /%gap = sub/);
  assert.match(await text("#graph .node.selected > text"), /Sub/);
  assert.match(await text("#assembly .selected"), /add \w+, r0, r1/);
  await page.click("#details [data-step]");
  await page.click("#graph .node.added > text");
  assert.match(await text("#details"), /Add.*made in rewrite, by sub-neg/);
  assert.match(await text("#listing .row.selected"), /= Add/);
  await clickRow("#assembly", "eor");
  assert.match(await text("#details h3"), /Xor/);
});

onPage("odd.html", "search finds nodes, removed lines, instructions and rules, and counts them", async () => {
  await press("/");
  await page.keyboard.type("call");
  assert.equal(await text("#matches"), "1 of 2");
  assert.deepEqual([await count("#listing .match mark"), await count("#graph .node.match")], [2, 2]);
  await press("Enter");
  assert.equal(await text("#matches"), "2 of 2");
  assert.match(await text("#listing .row.current"), /@second/);
  await press("Enter");
  assert.equal(await text("#matches"), "1 of 2");
  await page.fill("#search", "eor");
  assert.equal(await text("#matches"), "1 of 1");
  assert.match(await text("#assembly .current"), /^eor/);
  await page.fill("#search", "sub-neg");
  assert.deepEqual([await text("#matches"), await step(), await text("#steps .match span")], ["2 found", "input", "rewrite"]);
  await press("Enter");
  assert.deepEqual([await text("#matches"), await step()], ["1 of 2", "rewrite"]);
  await page.fill("#search", "MINUS");
  assert.match(await text("#listing .row.current.removed"), /"minus"/);
  await page.fill("#search", "absent");
  assert.equal(await text("#matches"), "0 found");
});

onPage("odd.html", "the graph pans, and zooms by the size of a scroll", async () => {
  const [initial, pane] = [await view(), await box("#picture")];
  await page.mouse.move(pane.x + 20, pane.y + 200);
  await page.mouse.down();
  await page.mouse.move(pane.x + 120, pane.y + 200, { steps: 2 });
  await page.mouse.up();
  assert.ok((await view())[0] < initial[0]);
  const zoom = async (deltaY) => {
    const [, , before] = await view();
    await scroll(deltaY);
    return Math.log((await view())[2] / before);
  };
  const [slight, large] = [await zoom(4), await zoom(120)];
  assert.ok(slight > 0 && Math.abs(large / slight - 30) < 0.1);
  await page.click("#fit");
  assert.deepEqual(await view(), initial);
});

onPage("odd.html", "panes resize, and Details stays without the listing", async () => {
  const [before, bar] = [await box("#listing"), await box("#listing-splitter")];
  await page.mouse.move(bar.x + bar.width / 2, bar.y + 100);
  await page.mouse.down();
  await page.mouse.move(bar.x + bar.width / 2 + 100, bar.y + 100);
  await page.mouse.up();
  assert.equal(Math.round((await box("#listing")).width - before.width), 100);
  await page.locator("#listing-splitter").press("ArrowLeft");
  assert.ok((await box("#listing")).width < before.width + 90);
  assert.equal(await step(), "input");
  await page.getByRole("checkbox", { name: "listing" }).uncheck();
  await page.locator("#graph .node > text", { hasText: "Xor" }).click();
  assert.ok(await page.locator("#listing").isHidden() && await page.locator("#details h3", { hasText: "Xor" }).isVisible());
});

onPage("odd.html", "links work from the keyboard, and dimmed text is legible", async () => {
  await clickRow("#listing", "= Xor");
  await page.locator("#details").focus();
  await press("Tab");
  await press("Enter");
  assert.match(await text("#details h3"), /^%\d+ y: i32 = Proj/);
  assert.ok(await page.locator("#details").evaluate((pane) => pane.contains(document.activeElement)));
  await page.locator("#listing a").nth(2).press("Enter");
  assert.equal(await count("#listing a.selected:focus"), 1);
  await press("j");
  assert.match(await text("#details h3"), /minus/);
  const [colour, opacity] = await page.locator("#steps .idle").first().evaluate((it) => [getComputedStyle(it).color, getComputedStyle(it).opacity]);
  const brightest = Math.max(...colour.match(/\d+/g).map(Number)) / 255;
  const contrast = 1.05 / (((brightest + 0.055) / 1.055) ** 2.4 + 0.05);
  assert.ok(opacity === "1" && contrast >= 4.5);
});

onPage("collatz.html", "the demo has C source, several passes and a rule", async () => {
  assert.ok((await count("#steps a:not(.idle)")) > 6);
  await clickRow("#source", "n = 3 * n + 1");
  assert.match(await text("#details"), /= Add.*collatz\.c:13 n = 3 \* n \+ 1;/);
  assert.match(await text("#details"), /probably rebuilt as %\d+ n \(Add\) in rotate-loops/);
  assert.match(await text("#assembly .selected"), /^add/);
  await goTo("rewrite");
  await page.locator("#rules a").first().click();
  assert.match(await text("#details"), /in rewrite, by \w/);
});

onPage("collatz.html", "the address holds the step, node and search", async () => {
  const place = async () => [await step(), await text("#details h3"), await page.inputValue("#search"), await text("#matches")];
  await goTo("rotate-loops");
  await page.fill("#search", "phi");
  const first = await place();
  await press("Enter");
  const second = await place();
  assert.notDeepEqual(first, second);
  await page.reload();
  assert.deepEqual(await place(), second);
  await page.goBack();
  assert.deepEqual(await place(), first);
  await page.goBack();
  await page.goBack();
  assert.deepEqual([await step(), await page.inputValue("#search")], ["input", ""]);
  await page.goto(`${page.url().split("#")[0]}#step=9999&node=x&base=-1`);
  assert.equal(await step(), "input");
});

onPage("collatz.html", "a removed line is listed in its own block", async () => {
  await page.setViewportSize({ width: 1366, height: 2400 });
  const homes = async () => {
    let block;
    const lines = (await texts("#listing .row:not(.former)")).map((line) => /^\W*?(block )?(%\d+)/.exec(line)).filter(Boolean);
    return new Map(lines.map(([, isBlock, node]) => [node, isBlock ? (block = node) : block]));
  };
  await goTo("simplify-cfg");
  const [after, jumps] = [await homes(), (await texts("#listing .removed")).flatMap((line) => /(%\d+) = Jmp/.exec(line)?.[1] ?? [])];
  await press("ArrowLeft");
  const before = await homes();
  await page.setViewportSize({ width: 1366, height: 768 });
  assert.ok(jumps.length > 1);
  assert.deepEqual(jumps.map((jump) => after.get(jump)), jumps.map((jump) => before.get(jump)));
});

onPage("collatz.html", "any two steps can be compared", async () => {
  await goTo("rotate-loops");
  await page.selectOption("#base", "0");
  assert.deepEqual([await text("#base-name"), await text("#step-name")], ["input", "after rotate-loops"]);
  await find("is_odd");
  assert.match(await text("#listing .cells > .removed.selected:first-child"), /Call.*@is_odd/);
  assert.match(await text("#base-graph .node.removed.selected > text"), /Call \d+ .*is_odd/);
  assert.equal(await count("#graph .node.removed"), 0);
  const [left, right] = [await box("#base-graph"), await box("#graph")];
  assert.ok(left.width > 0 && left.x + left.width <= right.x + 1);
  await page.reload();
  assert.equal(await text("#base-name"), "input");
  await goTo("schedule");
  assert.ok((await texts("#listing .cells")).some((line) => /^block %0.*\.L0:/.test(line)));
  await press("c");
  assert.ok(await page.locator("#base-graph").isHidden());
});

onPage("closed.html", "loops unfold, and blocks open into their nodes", async () => {
  assert.equal(await count("#graph .node"), 0);
  await page.locator("#graph .block.closed").first().click();
  assert.match(await text("#graph .node > text"), /^Start/);
  await page.reload();
  await page.locator("#graph .block .toggle").click();
  assert.equal(await count("#graph .node"), 0);
  await page.locator("#graph .loop .toggle").click();
  assert.match(await text("#graph .fold"), /loop \d+.*\d+ blocks/);
  await find("mul");
  assert.equal(await count("#graph .fold"), 0);
  assert.ok(await isInSight("#graph .node.selected", "#picture"));
});

onPage("busy.html", "what a pass left alone stays where it was", async () => {
  await goTo("narrow");
  const here = new Map(await places());
  assert.ok(await isInSight("#listing .row.added, #listing .row.changed", "#listing"));
  assert.ok(await isInSight("#graph .node.added, #graph .node.changed", "#picture"));
  await press("n");
  await press("ArrowUp");
  const staying = (await places()).filter(([node]) => here.has(node));
  assert.ok(staying.length > 5);
  assert.deepEqual(staying, staying.map(([node]) => [node, here.get(node)]));
});

onPage("busy.html", "no edge runs through a box", async () => {
  await page.setViewportSize({ width: 1800, height: 3000 });
  await page.locator("#picture").evaluate(() => new Promise(requestAnimationFrame));
  await find("last");
  const crossings = await page.locator("#graph").evaluate((svg) => {
    const crossed = (edges, boxes) => {
      const rects = [...svg.querySelectorAll(boxes)].map((it) => it.getBBox());
      const points = [...svg.querySelectorAll(edges)].flatMap((path) => path.getAttribute("d").split(/(?=M)/)).flatMap((d) => {
        const piece = document.createElementNS(svg.namespaceURI, "path");
        piece.setAttribute("d", d);
        return [0.1, 0.3, 0.5, 0.7, 0.9].map((share) => piece.getPointAtLength(share * piece.getTotalLength()));
      });
      const isInside = ({ x, y }) => rects.some((it) => x > it.x + 1 && x < it.x + it.width - 1 && y > it.y + 1 && y < it.y + it.height - 1);
      return points.length > 50 ? points.filter(isInside).length : "too few edges";
    };
    return [crossed(".edge", ".node > .body"), crossed(".flow", ".block > rect")];
  });
  await page.setViewportSize({ width: 1366, height: 768 });
  assert.deepEqual(crossings, [0, 0]);
});

onPage("busy.html", "history names what replaced a load, and no node that is in no step", async () => {
  await clickRow("#source", "int forwarded = *cell");
  assert.match(await text("#details"), /= Load.*its value %\d+ replaced by %\d+ .*\(Add\) in forward-loads/);
  await goTo("narrow");
  await find(`as "last"`);
  await clickRow("#listing", /^~.*Phi/s);
  assert.match(await text("#details"), /changed in narrow/);
  assert.doesNotMatch(await text("#details"), /(replaced by|given to) [^,]* in narrow/);
});

onPage("busy.html", "spills, copies and constants say what they are for", async () => {
  await find("#258");
  assert.match(await text("#assembly .current"), /#258 constant for %\d+$/);
  assert.match(await text("#details"), /= Const\(i32 258\)Sourcenone.*Code1 constant load/);
  await find("spill");
  const [, value] = /^str .* spill for (%\d+ \w+)$/.exec(await text("#assembly .current"));
  assert.ok((await text("#details h3")).startsWith(value));
  assert.match(await text("#details"), /1 spill.*\d+ reload/);
  await find("copy");
  assert.match(await text("#assembly .current"), /^mov .* copy for %\d+ \w+$/);
});

onPage("busy.html", "all of a node's users can be listed", async () => {
  await page.locator("#graph .port", { hasText: /key$/ }).first().click();
  assert.match(await text("#details"), /21 users/);
  await page.getByRole("button", { name: "13 more" }).press("Enter");
  assert.equal((await texts("#details a")).filter((it) => it.endsWith("(Xor)")).length, 20);
});

onPage("busy.html", "machine code reads as assembly, has links, and can be searched to its end", async () => {
  await goTo("schedule");
  await page.fill("#search", "frequency");
  const [, total] = /^1 of (\d+)$/.exec(await text("#matches"));
  for (let hit = 2; hit <= total; hit++) await press("Enter");
  assert.equal(await text("#matches"), `${total} of ${total}`);
  assert.ok(total > 3 && await isInSight("#listing .current", "#listing"));
  await find(", else");
  assert.match(await text("#listing .current"), /^b\w\w \.L\d+, else \.L\d+ @ %\d+$/);
  assert.doesNotMatch(await text("#listing"), /[{}]|Entity/);
  await page.locator("#listing .row", { hasText: "bl sink" }).first().locator("a").click();
  assert.match(await text("#details h3"), /Call\(sink\)/);
});

onPage("failing.html", "a trace opens at the failure of a pass", async () => {
  assert.equal(await step(), "failed");
  assert.match(await text("#listing"), /select/);
  assert.match(await text("#graph"), /Asm/);
  assert.match(await text("#assembly"), /did not get as far as code/);
});

onPage("removed.html", "a trace ends where a pass removes its function", async () => {
  await page.locator("#steps a").last().click();
  assert.match(await text("#listing"), /removed the function/);
  assert.match(await text("#remark"), /as the step before left it/);
  await page.locator("#graph .node > text", { hasText: "Return" }).click();
  assert.match(await text("#details"), /Return.*Codenone/);
});

onPage("lua.html", "a huge function is drawn, and a node is followed through it", async () => {
  const outlines = await page.locator("#graph .outline").first().getAttribute("d");
  assert.ok(outlines.split("M").length > 500);
  await find("luaV_concat");
  assert.match(await text("#source .selected"), /luaV_concat\(L, n\)/);
  assert.match((await texts("#assembly .selected")).join(), /bl luaV_concat/);
  for (let steps = 0; steps < 3; steps++) await press("ArrowRight");
  assert.match(await text("#listing .row.selected"), /Call.*@luaV_concat/);
  assert.ok(await isInSight("#graph .node.selected", "#picture"));
  assert.ok((await box("#graph .node.selected > text")).height >= 10);
  assert.ok((await count("#listing .row")) < 200 && (await count("#graph .block")) < 200);
  await press("f");
  assert.ok((await box("#graph .halo.selected")).width >= 24);
});
