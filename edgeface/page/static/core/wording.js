// Sentences, numbers and times, as the owner reads them.

const DAY_MS = 24 * 60 * 60 * 1000;
const CLOCK = new Intl.DateTimeFormat([], { hour: "numeric", minute: "2-digit" });
const LONG_DATE = new Intl.DateTimeFormat([], { weekday: "long", day: "numeric", month: "long" });
const SHORT_DATE = new Intl.DateTimeFormat([], { day: "numeric", month: "short" });
const FULL_DATE = new Intl.DateTimeFormat([], { day: "numeric", month: "short", year: "numeric" });

export function capitalised(text) {
  if (text.startsWith("edgeface")) {
    return text;
  }
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function sentence(text) {
  return capitalised(/[.?!]$/.test(text) ? text : `${text}.`);
}

export function count(number, noun) {
  return number === 1 ? `1 ${noun}` : `${number} ${noun}s`;
}

export function clock(date) {
  return CLOCK.format(date);
}

function midnightOf(date) {
  return new Date(date).setHours(0, 0, 0, 0);
}

function dayIn(format, date) {
  const now = new Date();
  const daysAgo = Math.round((midnightOf(now) - midnightOf(date)) / DAY_MS);
  if (daysAgo === 0) {
    return "Today";
  }
  if (daysAgo === 1) {
    return "Yesterday";
  }
  return date.getFullYear() === now.getFullYear() ? format.format(date) : FULL_DATE.format(date);
}

export function day(date) {
  return dayIn(LONG_DATE, date);
}

export function dayAndClock(date) {
  return `${dayIn(SHORT_DATE, date)}, ${clock(date)}`;
}
