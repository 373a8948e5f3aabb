// The shapes of the data, for the type checker. Python writes them in index.py, run_page.py, page_format.py,
// community.py, editions.py and chart_page.py.

/**
 * @typedef {{ name: string, title: string, caveat: string, wholeNumbers: boolean,
 *   lowerIsBetter: boolean, fromMatches: boolean, evaluated: boolean }} Metric
 *
 * @typedef {object} Listed What ranked and unranked runs have in common.
 * @property {string} name
 * @property {number} position Counts through the board's rows, and then through its unranked runs.
 * @property {string?} [claimed]
 * @property {number?} [runShard]
 * @property {number?} [playerShard]
 *
 * @typedef {Listed & { rank: number, value: number, rankLow?: number?, rankHigh?: number?, low?: number?,
 *   high?: number?, steps?: number?, episodes?: number?, commit?: string?, provisional?: string | false, flags?: string[],
 *   trainingElo?: number?, wins?: number?, draws?: number?, losses?: number?, group?: number?, sketch?: string?,
 *   flagNotes?: Record<string, string>?, previousRank?: number?, previousValue?: number?,
 *   regrouped?: boolean }} Row `provisional` is a sentence that gives the cause.
 *
 * @typedef {Listed & { reason: string, fix: string, place?: number?, group?: number?, owner?: string? }} Unranked
 *   A run without a row. One below the top has its rank as `place`, and a replaced policy has its player as `owner`.
 *
 * @typedef {object} ColumnData A column of a board, as boards/columns.py defines it.
 * @property {string} key Its name in the address.
 * @property {string} title
 * @property {string?} textField The field of a row that holds the cell's text, or null if the script draws the cell.
 * @property {string?} sortField The field of a row to sort by, or null if the column does not sort.
 * @property {boolean} descending Whether it first sorts with the largest value first.
 * @property {string?} onPhone What a phone shows under the name instead, with {} for the cell's text.
 *
 * @typedef {object} Board
 * @property {string?} env It is null for the runs of no known environment.
 * @property {string} key The board's key in the history.
 * @property {Metric} metric
 * @property {number} size The number of rows before the top was taken.
 * @property {Record<number, number>} groupSizes
 * @property {string?} since What the rows' movement is measured against, if it is.
 * @property {string[]} notes
 * @property {ColumnData[]} columns
 * @property {Row[]} rows
 * @property {Unranked[]} belowTop
 * @property {Unranked[]} replaced
 * @property {Unranked[]} unranked
 *
 * @typedef {object} Site
 * @property {Board[]} boards
 * @property {Record<string, string>} flags
 * @property {number?} atStep
 * @property {boolean} leftOff Whether a repo was ever withheld from the site.
 * @property {Record<string, string>} files
 * @property {{ name: string, state: string, left?: string }[]} [watched] Under `watch`, every run, the newest last.
 */

/**
 * @typedef {{ steps: number[], breaks?: number[], firsts?: number[], counts?: number[] }} Axis
 * @typedef {{ tag: string, axis: number, values: string, spreads?: string, shift?: number }} PageCurve
 * @typedef {{ axes: Axis[], curves: PageCurve[] }} Curves
 *
 * @typedef {object} Page
 * @property {string?} behavior
 * @property {string[]} otherBehaviors
 * @property {[string, string][]} facts
 * @property {{ code: string, severity: string, message: string, advice: string }[]} findings
 * @property {string[]} notes
 * @property {{ label: string, mean: number, tag: string, fromStep: number?, toStep: number? }?} score
 * @property {Level?} benchmark
 * @property {Record<string, string>} metricTags The curve that shows each built-in metric.
 * @property {Axis[]} axes
 * @property {PageCurve[]} curves
 * @property {Curves} [points] The long curves as they were logged, once those are loaded.
 * @property {Mark[]} marks
 * @property {{ steps: number, reward: number?, exists: boolean?, marks: string[] }[]} checkpoints
 * @property {{ name: string, share: number, duration: string }[]} phases
 * @property {Record<string, string>} settings
 * @property {Record<string, string>} ifMissing The value that another run had if it lacks one of these settings.
 * @property {number} behaviorKeys How many of the first settings are the behavior's own.
 *
 * @typedef {object} Player
 * @property {{ name: string[], wins: number[], draws: number[], losses: number[] }} opponents
 * @property {{ opponent: string, result: number, time: number? }[]} recent
 * @property {(number | null)[]} ratings One for each of `League.played`, with null before the first game.
 *
 * @typedef {[wins: number, draws: number, losses: number]} Results
 * @typedef {{ played: number[], meetings: (Results | null)[][] }} League `played` counts the matches at each
 *   point of a rating chart. `meetings[a][b]` has the results of row `a` against row `b`.
 * @typedef {{ tag: string, steps: number[], low: number[], median: number[], high: number[], runs: number[],
 *   breaks: number[] }} Band
 * @typedef {{ count: number, usual: Record<string, string>, departures: string[][],
 *   departuresOf: (number | null)[] }} Leaders
 * @typedef {{ bands: Band[], leaders: Leaders?, league: League? }} Community
 * @typedef {{ editions: { number: number, asOf: string? }[],
 *   boards: { key: string, names: string[], numbers: number[], ranks: (number | null)[][],
 *   groups?: Record<number, (number | null)[]> }[] }} Editions
 */

/**
 * @typedef {object} Line
 * @property {string} name
 * @property {number[]} x It is sorted.
 * @property {(number | null)[]} y A null is a gap.
 * @property {(number | null)[] | null} [low]
 * @property {(number | null)[] | null} [high]
 * @property {string[] | null} [notes] A note for each point.
 * @property {string[]} [names] A name for each point, where each is a thing of its own.
 * @property {Extent} [reach] The x range of the data, where the points do not stand at its ends.
 * @property {number[]} [breaks] The points that are not joined to the one before them.
 * @property {number} [style] Chooses a colour and dashes. Without it, the line's position in the chart does.
 * @property {string?} [colour]
 * @property {number[]} [dash]
 * @property {"dots" | "crosses" | "means" | "bars"} [shape] A mean is a diamond on its interval.
 * @property {string} [legend] Its legend entry, if that is not its name. Lines may share one.
 * @property {number[]} [runs] The number of runs behind each point.
 * @property {boolean[]} [thin] For each point, whether its piece of the line is drawn thin.
 * @property {Line[]} [members] The curves of single runs, drawn faintly behind a group's mean.
 * @property {number} [width] The width of a bar, in the units of x.
 * @property {boolean} [context] The line is in the background, and the cursor never stops on its points.
 * @property {boolean} [loose] The axes do not stretch to hold it.
 *
 * @typedef {{ x: number, label: string }} Mark
 * @typedef {{ kind: "score" | "stop" | "checkpoint" | "policy", x: number, y: number, label: string, colour: string,
 *   line: string? }} Marker A symbol, which is hidden with the line that it names.
 * @typedef {{ y: number, label: string }} Level
 * @typedef {{ start: number, end: number, label: string }} Span
 * @typedef {[number, number]} Extent
 *
 * @typedef {object} Chart
 * @property {string} title
 * @property {string} xTitle
 * @property {string} yTitle
 * @property {Line[]} lines
 * @property {string} [note]
 * @property {Mark[]} [marks]
 * @property {Marker[]} [markers]
 * @property {number[]} [xExtent] Values that the x axis must include.
 * @property {"linear" | "log" | "categories"} [xScale] On a log scale, every x is the logarithm to base 10.
 * @property {{ value: number, label: string }[]} [xTicks]
 * @property {Level[]} [levels]
 * @property {Span[]} [spans]
 * @property {Mark[]} [ticks] Small triangles on the x axis, such as checkpoints.
 * @property {boolean} [ranks] The y values are ranks, so the smallest is at the top.
 * @property {(x: number) => string} [formatX]
 * @property {(y: number) => string} [formatY]
 */

/**
 * @typedef {object} State All that the address holds. An empty field is left out of it.
 * @property {string} env
 * @property {string} view
 * @property {string} run
 * @property {string} q The search on a board.
 * @property {string} find The search among environments.
 * @property {string} show
 * @property {string} sort
 * @property {string} page
 * @property {string} below The page of the runs below the top.
 * @property {string} unranked The page of the unranked runs.
 * @property {string} against The search among a player's opponents.
 * @property {string} order Their order.
 * @property {string} band
 * @property {string} zoom
 * @property {string[]} pick
 *
 * @typedef {Node | string | null | undefined | false} Leaf
 * @typedef {Leaf | (Leaf | (Leaf | Leaf[])[])[]} Child
 * @typedef {{ site: Site, board: Board, state: State }} Context
 *
 * @typedef {object} View
 * @property {string} title For the browser's tab.
 * @property {Child} content
 * @property {Child} [intro] What is shown above the search box.
 * @property {{ key: "q" | "find", label: string }} [search]
 * @property {Child} [controls] What is shown beside the search box.
 */
