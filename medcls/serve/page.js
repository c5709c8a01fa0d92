const find = (selector) => document.querySelector(selector);
const [form, button, status, clock, result, problem] = ["form", "button", "#status", "#clock", "#result", "#problem"].map(find);
const explain = find("#explain");
const settings = JSON.parse(form.dataset.settings);
const boxes = [...form.querySelectorAll("textarea")]; // one for each text column
const colours = new Map(
  [...document.querySelectorAll(".legend .label")].map((chip) => [chip.textContent, chip.style.getPropertyValue("--colour")]),
);
const hint = status.textContent;
let working = false;
let asked = ""; // the question that the answer or the problem on show belongs to

// `append` makes text nodes of strings, so nothing that is pasted becomes markup.
function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function coloured(label, node) {
  node.style.setProperty("--colour", colours.get(label));
  return node;
}

function ranked({ probabilities, scores }) {
  return Object.entries(probabilities ?? scores ?? {}).sort((a, b) => b[1] - a[1]);
}

function remarks({ note }) {
  return note ? [" ", element("mark", "", settings.remarks[note])] : [];
}

function marked(text, reasons) {
  const characters = [...text]; // spans count code points, and JavaScript's strings do not
  const strongest = Math.max(...reasons.map(({ weight }) => Math.abs(weight)));
  const places = reasons.flatMap((reason) => reason.spans.map((span) => [...span, reason])).sort((a, b) => a[0] - b[0]);
  const nodes = [];
  let done = 0;
  for (const [start, stop, { label, weight }] of places) {
    const mark = element("mark", weight > 0 ? "for" : "against", characters.slice(start, stop).join(""));
    mark.title = `${label} ${weight > 0 ? "+" : ""}${weight.toFixed(2)}`;
    mark.style.setProperty("--shade", Math.abs(weight) / strongest);
    nodes.push(characters.slice(done, start).join(""), mark);
    done = stop;
  }
  return [...nodes, characters.slice(done).join("")];
}

// What the marks mean, or why there are none.
function key(parts) {
  if (parts[0].explanation === undefined) return [];
  if (parts.some(({ explanation }) => explanation?.length)) return [find("#key").content.cloneNode(true)];
  return [element("p", "muted", parts[0].explanation ? "No single word moved this answer." : settings.remarks.unexplained)];
}

// The text once for each of its labels.
function showReasons({ text, explanation }) {
  const labels = [...new Set((explanation ?? []).map(({ label }) => label))];
  return labels.flatMap((label) => [
    ...(labels.length > 1 ? [element("h3", "", label)] : []),
    element("p", "marked", ...marked(text, explanation.filter((reason) => reason.label === label))),
  ]);
}

function showQuery(query) {
  const rows = ranked(query).map(([label, probability]) => {
    const bar = element("div", "");
    bar.style.width = `${100 * probability}%`;
    const cells = [element("td", "", label), element("td", "bar", bar), element("td", "number", probability.toFixed(3))];
    return coloured(label, element("tr", "", ...cells));
  });
  const names = [element("th", "", "Label"), element("th", "bar"), element("th", "number", "Probability")];
  const head = element("thead", "", element("tr", "", ...names));
  const answer = query.label ?? (query.labels.join(" | ") || "None of the labels");
  return [element("h2", "", answer), ...remarks(query), ...showReasons(query), ...key([query]), element("table", "", head, element("tbody", "", ...rows))];
}

function showAbstract({ sentences }) {
  return sentences.flatMap((sentence, index) => {
    const role = element("span", "role", element("b", "", sentence.label ?? "No label"), " ", sentence.score?.toFixed(3) ?? "");
    role.title = ranked(sentence).map(([label, probability]) => `${label} ${probability.toFixed(3)}`).join("\n");
    const words = marked(sentence.text, sentence.explanation ?? []);
    const row = coloured(sentence.label, element("p", "sentence", role, element("span", "", ...words, ...remarks(sentence))));
    const opensSection = sentence.heading && sentence.heading !== sentences[index - 1]?.heading;
    return opensSection ? [element("h3", "", `Authors' heading: ${sentence.heading}`), row] : [row];
  });
}

function question() {
  const text = boxes.length > 1 ? Object.fromEntries(boxes.map((box) => [box.name, box.value])) : boxes[0].value;
  return JSON.stringify({ texts: [text], probabilities: true, explain: explain.checked });
}

function refused(code) {
  return { message: settings.refusals[code] ?? `The server could not label this text (error ${code}). Reload the page and try again.` };
}

async function ask(body) {
  // A server that refuses a body halfway through may seem, to a browser, not to have answered.
  if (new Blob([body]).size > settings.bodyBytes) return refused(413);
  let record;
  try {
    const response = await fetch("predict", { method: "POST", headers: { "Content-Type": "application/json" }, body });
    if (!response.ok) return refused(response.status);
    [record] = (await response.json()).predictions;
  } catch {
    return { message: "The server did not answer. Check that it is still running, then press Label again." };
  }
  if (record.note === "unreadable") return { message: "The model cannot read this language. Paste a text in the language that it was trained on." };
  if (!record.text && !record.sentences?.length) return { message: "There is no text to label. Type or paste some first." };
  return { nodes: record.sentences ? [...key(record.sentences), ...showAbstract(record)] : showQuery(record) };
}

function showState() {
  const edited = question() !== asked;
  for (const part of [result, problem]) part.classList.toggle("stale", edited);
  result.setAttribute("aria-busy", working);
  button.setAttribute("aria-disabled", working); // `disabled` would take the keyboard's focus away
  const words = working ? "Labelling…" : edited && !result.hidden ? "The text has changed. Press Label again." : hint;
  if (status.textContent !== words) status.textContent = words; // or a screen reader repeats it at each key
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (working) return; // the server cannot drop a text, so a second press would double the wait
  [working, asked, problem.hidden] = [true, question(), true];
  showState();
  const start = Date.now();
  const ticking = setInterval(() => (clock.textContent = `${Math.round((Date.now() - start) / 1000)} s`), 1000);
  try {
    const { nodes = [], message = "" } = await ask(asked);
    result.replaceChildren(...nodes);
    problem.textContent = message;
    [result.hidden, problem.hidden] = [!nodes.length, !message];
  } finally {
    clearInterval(ticking);
    [working, clock.textContent] = [false, ""];
    showState();
  }
});

form.addEventListener("input", showState);

explain.addEventListener("click", (event) => working && event.preventDefault());
explain.addEventListener("change", () => result.hidden || form.requestSubmit());

form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
