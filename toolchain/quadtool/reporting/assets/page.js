const page = JSON.parse(document.getElementById("data").textContent);
const flightSlot = element("div", "");
let shown = null;

function showFlight(number) {
  shown?.close();
  shown = new FlightView(page.flights[number]);
  flightSlot.replaceChildren(shown.node);
  shown.open();
  for (const row of document.querySelectorAll("tr[data-flight]")) row.classList.toggle("chosen", +row.dataset.flight === number);
}

function sectionOf({ title, listings, charts }, className = "") {
  const opener = (number) => () => {
    showFlight(number);
    shown.player.scrollIntoView({ block: "nearest", behavior: "smooth" });
  };
  const linked = (row) => ({ ...row, open: row.flight !== null && opener(row.flight) });
  const tables = listings.map(({ title, heads, rows }) => listingCard(title, heads, rows.map(linked)));
  const cards = [tables, charts.map(chartCard)].map((group) => element("div", "cards", group));
  return element("section", className, title && element("h2", "", title), cards);
}

document.querySelector("main").append(
  ...[
    element("header", "", element("h1", "", page.title), element("p", "", page.subtitle)),
    page.verdict && verdictLine(page.verdict),
    figureCards(page.figures),
    page.opening && sectionOf(page.opening, "opening"),
    page.flights.length && flightSlot,
    ...page.sections.map((section) => sectionOf(section)),
  ].filter(Boolean),
);
if (page.flights.length) showFlight(0);
