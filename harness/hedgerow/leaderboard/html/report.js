const UNITS = { kB: 1e3, MB: 1e6 };

function number(text) {
  const [, digits, unit] = text.replaceAll(",", "").match(/([-+]?[\d.]+) ?(kB|MB)?/) ?? [];
  return parseFloat(digits) * (UNITS[unit] ?? 1);
}

function sortBy(header) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const body = header.closest("table").tBodies[0];
  const compare = (first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[header.cellIndex].textContent);
    if (!header.classList.contains("number")) return sign * a.localeCompare(b, "en", { numeric: true });
    // What is undefined goes last in either direction.
    return isNaN(number(a)) - isNaN(number(b)) || sign * (number(a) - number(b)) || 0;
  };
  body.append(...[...body.rows].sort(compare));
}

for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}

document.getElementById("filter").addEventListener("input", ({ target }) => {
  const wanted = target.value.trim().toLowerCase();
  for (const row of document.querySelectorAll("#boards tbody tr")) {
    row.hidden = !row.textContent.toLowerCase().includes(wanted);
  }
});

for (const back of document.querySelectorAll(".back")) {
  const origin = document.querySelector(`a[href="#${back.parentElement.id}"]`);
  if (origin) back.href = `#${origin.closest("section").id}`;
}
