// Sorts and filters the list of recordings, and opens the one that the address names.

const SIGNATURES = ["verified", "logged", "not-verified", "unsigned"];
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const usableShare = ({ dataset }) => dataset.usable / (Number(dataset.length) || 1);
const nameOf = (row) => row.querySelector(".name").textContent;

// The page comes with the gravest first, and ties keep that order.
const ORDERS = {
  gravest: () => 0,
  name: (a, b) => byName(a.name, b.name),
  least: (a, b) => usableShare(a.row) - usableShare(b.row),
  most: (a, b) => usableShare(b.row) - usableShare(a.row),
  longest: (a, b) => b.row.dataset.length - a.row.dataset.length,
  shortest: (a, b) => a.row.dataset.length - b.row.dataset.length,
  signature: (a, b) => SIGNATURES.indexOf(a.row.dataset.signature) - SIGNATURES.indexOf(b.row.dataset.signature),
  subject: (a, b) => (a.row.dataset.subject ?? 1e9) - (b.row.dataset.subject ?? 1e9),
};

class List {
  constructor(controls) {
    this.holder = document.getElementById("rows");
    this.rows = Array.from(this.holder.children);
    this.fields = Object.fromEntries(Array.from(controls.querySelectorAll("[name]"), (one) => [one.name, one]));
    const { search, order, clear, ...choices } = this.fields;
    this.choices = Object.values(choices);
    this.texts = new Map();
    for (const field of [search, ...this.choices]) field.oninput = () => this.filter();
    order.oninput = () => this.sort();
    clear.onclick = () => this.only();
    for (const holder of document.querySelectorAll("[data-filter]")) {
      asButton(holder, () => {
        this.only(holder.dataset.filter, holder.dataset.value);
        this.fields[holder.dataset.filter].focus({ preventScroll: true });
        document.getElementById("recordings").scrollIntoView();
      }, "List these recordings");
    }
    controls.hidden = false;
    // A browser may have filled the fields in again, after a reload.
    addEventListener("pageshow", () => {
      this.filter();
      if (order.selectedIndex) this.sort();
    });
  }

  /** Clears the filters, and then sets one if it is given. */
  only(name, value) {
    for (const field of [this.fields.search, ...this.choices]) field.value = field.name === name ? value : "";
    this.filter();
  }

  /** What a search looks in: the row itself, and its findings. */
  textOf(row) {
    if (!this.texts.has(row)) {
      const parts = row.querySelectorAll(":scope > summary > *, .finding p:first-child, .effects code");
      this.texts.set(row, Array.from(parts, (part) => part.textContent).join(" ").toLowerCase());
    }
    return this.texts.get(row);
  }

  filter() {
    const words = this.fields.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const chosen = this.choices.filter((field) => field.value);
    let shown = 0;
    for (const row of this.rows) {
      const fits = chosen.every(({ name, value }) => row.dataset[name]?.split(" ").includes(value))
        && words.every((word) => this.textOf(row).includes(word));
      if (row.hidden === fits) row.hidden = !fits;
      shown += fits;
    }
    const by = [...chosen.map((field) => field.selectedOptions[0].text), ...words].join(", ");
    document.getElementById("shown").textContent = by && `Showing ${shown} of ${this.rows.length}, filtered by ${by}.`;
  }

  sort() {
    const sorted = this.rows.map((row) => ({ row, name: nameOf(row) })).sort(ORDERS[this.fields.order.value]);
    this.holder.replaceChildren(); // at once, which is far quicker than moving each row
    for (const { row } of sorted) this.holder.append(row);
  }
}

async function prepare(article) {
  await unpackEvidence(article);
  addZoom(article);
}

/** Some browsers do not open what a link points into, and none would undo a filter. */
function reveal(fragment) {
  let target = null;
  try {
    target = document.getElementById(decodeURIComponent(fragment.slice(1)));
  } catch {
    // The address was mistyped, and names nothing here.
  }
  const holder = target?.closest("details");
  if (!holder) return;
  if (holder.hidden) list.only();
  holder.open = true;
  const isRecording = holder.matches(".recording");
  (isRecording ? holder : target).scrollIntoView();
  if (isRecording) holder.firstElementChild.focus({ preventScroll: true });
}

const controls = document.getElementById("controls");
const list = controls && new List(controls);
document.addEventListener("toggle", ({ target }) => {
  if (target.matches(".recording[open]")) prepare(target.querySelector("article"));
}, true);
document.addEventListener("click", ({ target }) => {
  const link = target.closest("a[href^='#']");
  if (link?.hash === location.hash) reveal(link.hash); // the address stays, so no other event follows
});
addEventListener("hashchange", () => reveal(location.hash));
document.querySelectorAll("main > article, .recording[open] > article").forEach(prepare);
reveal(location.hash);
