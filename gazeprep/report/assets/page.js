// Switching between the study and its participants, sorting, the theme, and filling in the charts.

const STUDY = JSON.parse(find("#study").textContent);
const HOME = STUDY.home;
const home = find("#scope");
let showing = HOME;

async function route() {
  const asked = location.hash === "" ? HOME : /^#participant-(\d+|all)$/.exec(location.hash)?.[1];
  if (asked === showing || !document.getElementById(`data-${asked}`)) return;
  showing = asked;
  const data = await unpack(`data-${asked}`);
  if (asked !== showing) return;
  // The markup was escaped by the same template that wrote the rest of this page.
  const scope = asked === HOME ? home : Object.assign(home.cloneNode(), { innerHTML: data.html });
  find("#scope").replaceWith(scope);
  find("#who").value = asked;
  for (const link of findAll(".bar nav a")) link.hidden = !find(link.hash);
  if (scope !== home) await fill(scope, data);
  scrollTo(0, 0);
}

const openParticipant = (index) => location.assign(`#participant-${index}`);

async function fill(scope, data) {
  const browser = find("#browser", scope);
  const showTrial = data.trial ? trialBrowser(browser, data) : null;
  const openTrial = (position) => {
    showTrial(position);
    find("#trials").scrollIntoView();
  };
  for (const slot of findAll("[data-measure]", scope)) {
    const measure = STUDY.measures.find(({ column }) => column === slot.dataset.measure);
    const points = Array.from(data[`measure.${measure.column}`], (y, i) =>
      data.trial
        ? { x: data.trial[i], y, label: `Trial ${data.trial[i]}`, excluded: data.reason[i] !== "", open: () => openTrial(i) }
        : { x: i + 1, y, label: STUDY.participants[i], excluded: data.excluded[i], open: () => openParticipant(i) },
    );
    slot.replaceChildren(measureChart(points, measure, data.trial ? "trial" : "participant, in the run's order"));
  }
  const heat = () => ({ under: heatCanvas(data.heat, data.heat_columns), description: "Fixation heat map" });
  find("#heat", scope)?.replaceWith(screenFigure(data.screen, data.layout, heat()));
  find("#payne", scope)?.replaceWith(payneChart(data.payne, data.trial ? "trials" : "participants"));
  findAll("[data-check]", scope).forEach((slot, i) => slot.replaceChildren(...checkChart(data.checks[i])));

  const whose = find("select.whose", scope);
  if (whose) {
    whose.onchange = async () => trialBrowser(browser, await unpack(`data-${whose.value}`));
    await whose.onchange();
  }
  scope.dataset.ready = "";
}

function sortBy(header) {
  const direction = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentElement.children) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", direction === 1 ? "ascending" : "descending");
  const body = header.closest("table").tBodies[0];
  const natural = new Intl.Collator("en", { numeric: true });
  const compare = (...rows) => {
    const [a, b] = rows.map((row) => row.cells[header.cellIndex]);
    if (!("value" in a.dataset)) return direction * natural.compare(a.textContent, b.textContent);
    const [u, v] = [parseFloat(a.dataset.value), parseFloat(b.dataset.value)];
    return Number.isNaN(u) - Number.isNaN(v) || direction * (u - v) || 0; // unknown values come last
  };
  body.append(...[...body.rows].sort(compare));
}

function switchTheme() {
  const root = document.documentElement;
  const dark = (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  root.dataset.theme = dark ? "light" : "dark";
}

async function start() {
  find("#theme").onclick = switchTheme;
  find("#who")?.addEventListener("change", (event) => openParticipant(event.target.value));
  for (const button of findAll(".people thead button")) button.onclick = () => sortBy(button.parentElement);
  addEventListener("hashchange", route);
  addEventListener("beforeprint", () => findAll(".verdict details").forEach((more) => (more.open = true)));
  await fill(home, await unpack(`data-${HOME}`));
  await route();
}

start();
