// What the page shows is in its address, so that a reload, Back and a link all give the same view.

const DEFAULTS = { policy: "", search: "", state: "", page: "1", range: "1h", table: "" };

export function readAddress() {
  const given = new URLSearchParams(location.search);
  return Object.fromEntries(Object.entries(DEFAULTS).map(([name, usual]) => [name, given.get(name) || usual]));
}

export function addressOf(view) {
  const query = `${new URLSearchParams(Object.entries(view).filter(([name, value]) => value !== DEFAULTS[name]))}`;
  return query ? `?${query}` : location.pathname;
}
