// A chart in words: its times in the site's zone, its numbers in the reader's language, and its table.

const HOUR = 3600, DAY = 24 * HOUR;
const MOST_ROWS = 200;
// The console writes English dates with the day first.
const LOCALE = { en: "en-GB" }[document.documentElement.lang] ?? document.documentElement.lang;
const NUMBERS = new Intl.NumberFormat(LOCALE, { maximumSignificantDigits: 4, maximumFractionDigits: 0, roundingPriority: "morePrecision" });

export const number = (value) => (value == null ? "–" : NUMBERS.format(value || 0));

export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

export class Wording {
  constructor({ timezone, unit }) {
    const format = (parts) => {
      const made = new Intl.DateTimeFormat(LOCALE, { timeZone: timezone, hourCycle: "h23", ...parts });
      return (seconds) => made.format(1000 * seconds);
    };
    this.unit = unit;
    this.hour = format({ hour: "2-digit", minute: "2-digit" });
    this.day = format({ day: "numeric", month: "short" });
    this.month = format({ month: "short" });
    this.year = format({ year: "numeric" });
    this.time = format({ weekday: "short", day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit" });
  }

  amount(value) {
    return value == null ? "–" : `${number(value)} ${this.unit}`.trim();
  }

  // A second line gives the larger unit, where that changes.
  ticks(times, step) {
    const [fine, coarse] = step < DAY ? [this.hour, this.day] : [step < 28 * DAY ? this.day : this.month, this.year];
    return times.map((at, n) => fine(at) + (n && coarse(at) === coarse(times[n - 1]) ? "" : `\n${coarse(at)}`));
  }

  summary(chart, shown, pattern) {
    if (!shown.length) return "";
    const sentences = chart.lines.map(({ label, values }) => {
      const known = shown.map((n) => values[n]).filter((value) => value != null);
      const figures = { low: Math.min(...known), high: Math.max(...known), last: known.at(-1) };
      return known.length ? pattern.replace(/{(\w+)}/g, (_, key) => (key === "label" ? label : this.amount(figures[key]))) : "";
    });
    return `${this.time(chart.times[shown[0]])} – ${this.time(chart.times[shown.at(-1)])}. ${sentences.join(" ")}`;
  }

  table(chart, shown, heading) {
    const row = (tag, first, cells) =>
      element("tr", element("th", first), ...cells.map((text) => Object.assign(element(tag, text), { className: "number" })));
    const step = Math.ceil(shown.length / MOST_ROWS);
    const rows = shown
      .filter((_, position) => position % step === 0)
      .map((n) => row("td", this.time(chart.times[n]), chart.lines.map((line) => this.amount(line.values[n]))));
    return [element("thead", row("th", heading, chart.lines.map((line) => line.label))), element("tbody", ...rows)];
  }
}
