// The board view: its search, filter, order and pages.
import { columnsOf } from "./board_columns.js";
import { everyRun } from "./data.js";
import { el, prose } from "./dom.js";
import { count, counted } from "./numbers.js";
import { MOST_PICKS, PAGE_ROWS, envName, matcher, nounOf, paged } from "./parts.js";
import { orderOf, sorted, sortingHead } from "./sorting.js";
import { boardLink, change, viewLink } from "./state.js";
import { belowTopCard, unrankedCard } from "./unranked.js";

/** @import { Column } from "./board_columns.js" */

/** @type {[string, { title: string, passes: (row: Row) => boolean }][]} */
const FILTER_LIST = [
  ["", { title: "All rows", passes: () => true }],
  ["firm", { title: "Not provisional", passes: (row) => !row.provisional }],
  ["clean", { title: "Without flags", passes: (row) => !row.flags?.length }],
  ["flagged", { title: "Flagged", passes: (row) => Boolean(row.flags?.length) }],
];
const FILTERS = new Map(FILTER_LIST);

/** List the rows that pass the filter and the search, in the order asked for. @param {Context} context */
function foundRows(context) {
  const { board, state } = context;
  const matches = matcher(state.q);
  const passes = FILTERS.get(state.show)?.passes ?? (() => true);
  const kept = board.rows.filter((row) => passes(row) && matches(row.name));
  return sorted(kept, orderOf(columnsOf(context), state.sort, "rank"));
}

/**
 * Return the address of the board at the page that lists a run. A search or filter that hides the run is dropped.
 * @param {Context} context @param {string} name
 */
export function linkToRow({ site, board, state }, name) {
  for (const dropped of [{}, { show: "" }, { q: "" }, { q: "", show: "" }]) {
    const asked = { ...state, ...dropped };
    const matches = matcher(asked.q);
    const lists = {
      page: foundRows({ site, board, state: asked }),
      below: board.belowTop.filter((run) => matches(run.name)),
      unranked: board.unranked.filter((run) => matches(run.name)),
    };
    for (const [key, list] of Object.entries(lists)) {
      const page = Math.floor(list.findIndex((run) => run.name === name) / PAGE_ROWS) + 1;
      if (page > 0) return boardLink(board, { ...dropped, [key]: page > 1 ? String(page) : "" });
    }
  }
  return boardLink(board);
}

/**
 * Build the table of one page of rows, with headers that sort.
 * @param {Context} context @param {Column[]} columns @param {Row[]} rows
 */
function boardTable({ board, state }, columns, rows) {
  const line = (/** @type {Row} */ row) =>
    el(
      "tr",
      { "data-key": row.name, class: state.pick.includes(row.name) && "picked" },
      columns.map(({ style, cell }) => el("td", { class: style }, cell(row))),
    );
  return el(
    "div",
    { class: "card flush" },
    el(
      "table",
      { id: "board", "aria-label": `${envName(board)} board` },
      sortingHead(columns, orderOf(columns, state.sort, "rank"), (sort) => change({ sort, page: "" })),
      el("tbody", {}, rows.map(line)),
    ),
  );
}

/**
 * Build the filter, the buttons for the picked rows, and the phone's choice of order.
 * @param {Context} context @param {Column[]} columns
 */
function boardControls({ board, state }, columns) {
  /** @param {"show" | "sort"} key @param {string} label @param {[string, string, boolean][]} options */
  const choice = (key, label, options) =>
    el(
      "select",
      {
        id: `choose-${key}`,
        "aria-label": label,
        onchange: (/** @type {{ target: HTMLSelectElement }} */ event) =>
          change({ [key]: event.target.value, page: "" }),
      },
      options.map(([value, title, selected]) => el("option", { value, selected }, title)),
    );
  const order = orderOf(columns, state.sort, "rank");
  const picks = state.pick.length;
  return [
    choice(
      "show",
      "Filter",
      [...FILTERS].map(([value, { title }]) => [value, title, value === state.show]),
    ),
    choice(
      "sort",
      "Order",
      columns
        .filter(({ sortValue }) => sortValue)
        .flatMap((column) => (column.descending ? [-1, 1] : [1, -1]).map((sign) => ({ column, sign })))
        .map(({ column, sign }) => [
          `${sign < 0 ? "-" : ""}${column.key}`,
          `Order: ${column.title} ${sign < 0 ? "\u2193" : "\u2191"}`,
          column === order.column && sign === order.sign,
        ]),
    ),
    picks > 0 &&
      el(
        "div",
        { class: "actions picks" },
        el(
          "a",
          { class: "button primary", id: "overlay", href: viewLink("overlay") },
          `Compare ${counted(picks, nounOf(board))}${picks >= MOST_PICKS ? " (the most)" : ""}`,
        ),
        el("button", { type: "button", onclick: () => change({ pick: [] }) }, "Clear picks"),
      ),
  ];
}

/** Build links to the other boards that have a run which matches the search. @param {Context} context */
function otherBoardLinks({ site, board, state }) {
  const matches = matcher(state.q);
  const others = site.boards.filter(
    (other) =>
      state.q.trim() &&
      other !== board &&
      everyRun(other).some((run) => !("owner" in run && run.owner) && matches(run.name)),
  );
  return (
    others.length > 0 &&
    el(
      "p",
      { id: "elsewhere" },
      "Also found in: ",
      others.map((other, index) => [
        index > 0 && ", ",
        el("a", { href: boardLink(other, { show: "" }) }, envName(other)),
      ]),
    )
  );
}

/** Build the board's heading and caveat. @param {Context} context */
function boardIntro({ board, site }) {
  if (board.env === null) {
    return [el("h2", {}, envName(board)), el("p", { class: "muted" }, "Nothing says which board these belong on.")];
  }
  const sentences = [
    board.metric.caveat,
    board.size > board.rows.length &&
      `Only the top ${count(board.rows.length)} of ${count(board.size)} are shown in full.`,
    site.leftOff && "This site leaves out repos that are not public, so the organiser's places may differ.",
    board.since !== null && `Movement is since ${board.since}.`,
  ];
  return [
    el("h2", {}, board.rows.length > 0 ? `${board.env}: ${board.metric.title}` : board.env),
    el(
      "p",
      { class: "muted" },
      board.rows.length > 0 ? sentences.filter(Boolean).join(" ") : "Nothing is ranked here.",
    ),
  ];
}

/**
 * Build the view of a board.
 * @param {Context} context @returns {View}
 */
export function boardView(context) {
  const { board, state } = context;
  const columns = columnsOf(context);
  const found = foundRows(context);
  const { items, pager } = paged(found, state, "page");
  const total = counted(board.rows.length, `${board.belowTop.length > 0 ? "top" : "ranked"} ${nounOf(board)}`);
  return {
    title: envName(board),
    intro: boardIntro(context),
    search: {
      key: "q",
      label: board.rows.some((row) => row.commit) ? "Search by author, repo or Hub URL" : "Search by name",
    },
    controls: (board.rows.length > 0 || state.pick.length > 0) && boardControls(context, columns),
    content: [
      items.length > 0 && boardTable(context, columns, items),
      pager,
      board.rows.length > 0 &&
        el(
          "p",
          { id: "found", class: "muted", role: "status" },
          found.length === board.rows.length ? total : `${count(found.length)} of ${total} match`,
        ),
      otherBoardLinks(context),
      board.notes.map((note) => el("p", { class: "muted board-note" }, prose(note))),
      belowTopCard(context),
      unrankedCard(context),
    ],
  };
}
