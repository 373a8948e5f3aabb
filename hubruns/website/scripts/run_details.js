// The cards of a run's page that come from its logs.
import { breakable, el, muted, prose, scrolling, table } from "./dom.js";
import { count, fixed, percent } from "./numbers.js";
import { badge, card, labelsOf } from "./parts.js";

const MOST_LISTED_CHECKPOINTS = 5000;

/** Show a setting's dotted key, with all but its last part in grey. @param {string} key */
export function settingName(key) {
  const split = key.lastIndexOf(".") + 1;
  return el("span", { class: "setting" }, muted(breakable(key.slice(0, split))), breakable(key.slice(split)));
}

/**
 * List a row's flags and its logs' findings, each with a short label and a list item that explains it.
 * @param {Context} context @param {Row | null} row @param {Page | null} page
 */
export function remarksOn({ site }, row, page) {
  const findings = (page?.findings ?? []).map(({ code, severity, message, advice }) => ({
    label: code.replaceAll("-", " "),
    style: severity,
    text: [badge(severity, severity), " ", prose(message), " ", muted(prose(advice), " ", el("code", {}, code))],
  }));
  // A flag that only says that the run has a finding would repeat it.
  const flags = (row ? labelsOf(site, row) : [])
    .filter(({ label }) => !findings.some((finding) => finding.label === label))
    .map(({ label, style, meaning }) => ({ label, style, text: [badge(label, style), " ", prose(meaning)] }));
  return [...flags, ...findings].map(({ label, style, text }) => ({
    label,
    style,
    item: el("li", { "data-key": label }, text),
  }));
}

/**
 * Build the card of the row's flags and the logs' findings.
 * @param {Context} context @param {Row | null} row @param {Page | null} page
 */
export function findingsCard(context, row, page) {
  const items = remarksOn(context, row, page).map(({ item }) => item);
  if (items.length === 0) return page && card("Findings", muted("None."));
  return card("Findings", el("ul", { class: "findings" }, items));
}

/**
 * Build the card of what `hubruns show` says of the run.
 * @param {Context} context @param {Listed} run @param {Page} page
 */
export function factsCard({ site, board }, run, page) {
  const facts = [...page.facts, ...(run.claimed ? [["Its card claims", run.claimed]] : [])];
  const notes = [
    site.atStep ? `The board scores it at step ${count(site.atStep)}. These facts are of the whole run.` : "",
    board.metric.evaluated ? "These values are from training episodes, and are not its evaluated score." : "",
    ...page.notes,
  ];
  return (
    facts.length > 0 &&
    card(
      "From its training logs",
      el(
        "dl",
        { class: "pairs" },
        facts.map(([label, text]) => [el("dt", {}, label), el("dd", {}, prose(text))]),
      ),
      notes.map((note) => note && el("p", { class: "muted" }, prose(note))),
    )
  );
}

/** Build the card of the time that each phase of training took. @param {Page} page */
export function timeCard({ phases }) {
  const rows = phases.map(({ name, share, duration }) => [
    [name, el("span", { class: "share", style: `width: ${100 * share}%` })],
    duration,
    percent(share),
  ]);
  return (
    rows.length > 0 &&
    card("Where the last launch's time went", table("Time profile", ["Phase", "#Time", "#Share"], rows))
  );
}

/** Build the card that lists the checkpoints, newest first. @param {Page} page */
export function checkpointsCard({ checkpoints }) {
  // The marked ones are always listed, however many there are.
  const listed = checkpoints.filter(
    ({ marks }, at) => marks.length || at >= checkpoints.length - MOST_LISTED_CHECKPOINTS,
  );
  const rows = listed
    .reverse()
    .map(({ steps, reward, exists, marks }) =>
      [
        count(steps),
        reward == null ? "-" : fixed(reward, 4),
        exists == null ? "unknown" : exists ? "kept" : "deleted",
        marks.map((mark) => [badge(mark, "note"), " "]),
      ].map((cell) => el("span", {}, cell)),
    );
  return (
    rows.length > 0 &&
    card(
      `Checkpoints (${count(checkpoints.length)})`,
      scrolling(table("Checkpoints", ["#Steps", "#Own reward", "File", "Mark"], rows)),
      rows.length < checkpoints.length &&
        el("p", { class: "muted" }, `The last ${count(MOST_LISTED_CHECKPOINTS)} are listed.`),
      el("p", { class: "muted" }, "A checkpoint's reward rests on few episodes, and leaves out group rewards."),
    )
  );
}

/**
 * Build the card of the settings in which the run differs from most of the top runs.
 * @param {Listed} run @param {Page} page @param {Leaders | null} leaders
 */
export function departuresCard(run, page, leaders) {
  const index = leaders?.departuresOf[run.position];
  if (!leaders || index == null) return null;
  const own = new Map(Object.entries(page.settings));
  const rows = leaders.departures[index].map((key) => [
    settingName(key),
    own.get(key) ?? "not set",
    leaders.usual[key],
  ]);
  const whose = leaders.count === 1 ? "the best author's run" : `most of the ${leaders.count} best authors' runs`;
  return card(
    "Settings that differ from the leaders'",
    rows.length > 0
      ? scrolling(table("Settings that differ", ["Setting", "#This run", "#Leaders"], rows))
      : el("p", {}, "None."),
    el(
      "p",
      { class: "muted" },
      `The leaders' values are those of ${whose}. A difference need not be why they score better: `,
      el("code", {}, "hubruns advise"),
      " tests that.",
    ),
  );
}

/** Build the card of all the run's settings. @param {Page} page */
export function settingsCard({ settings }) {
  const rows = Object.entries(settings).map(([key, value]) => [settingName(key), prose(value)]);
  return (
    rows.length > 0 &&
    card(`Settings (${count(rows.length)})`, scrolling(table("Settings", ["Setting", "Value"], rows)))
  );
}
