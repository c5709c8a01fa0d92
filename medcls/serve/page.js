const [form, result, problem] = ["form", "#result", "#problem"].map((s) => document.querySelector(s));
const boxes = [...form.querySelectorAll("textarea")]; // one for each text column
const colours = new Map(
  [...document.querySelectorAll(".legend .label")].map((chip) => [chip.textContent, chip.style.getPropertyValue("--colour")]),
);
let latest = 0; // an answer that a later question has overtaken is dropped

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
  return note ? [" ", element("mark", "", form.dataset[note])] : [];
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
  return [element("h2", "", answer), ...remarks(query), element("table", "", head, element("tbody", "", ...rows))];
}

function showAbstract({ sentences }) {
  return sentences.flatMap((sentence, index) => {
    const role = element("span", "role", element("b", "", sentence.label ?? "No label"), " ", sentence.score?.toFixed(3) ?? "");
    role.title = ranked(sentence).map(([label, probability]) => `${label} ${probability.toFixed(3)}`).join("\n");
    const row = coloured(sentence.label, element("p", "sentence", role, element("span", "", sentence.text, ...remarks(sentence))));
    const opensSection = sentence.heading && sentence.heading !== sentences[index - 1]?.heading;
    return opensSection ? [element("h3", "", `Authors' heading: ${sentence.heading}`), row] : [row];
  });
}

async function ask() {
  const text = boxes.length > 1 ? Object.fromEntries(boxes.map((box) => [box.name, box.value])) : boxes[0].value;
  let response, answer;
  try {
    response = await fetch("predict", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ texts: [text], probabilities: true }),
    });
    answer = await response.json();
  } catch {
    return { message: "The server did not answer. Is medcls serve still running?" };
  }
  if (!response.ok) return { message: answer.detail };
  const [record] = answer.predictions;
  if (record.note === "unreadable") return { message: form.dataset.unreadable };
  if (!record.text && !record.sentences?.length) return { message: "There is no text to label." };
  return { nodes: record.sentences ? showAbstract(record) : showQuery(record) };
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const turn = ++latest;
  result.setAttribute("aria-busy", true);
  const { nodes = [], message = "" } = await ask();
  if (turn !== latest) return;
  result.replaceChildren(...nodes);
  result.setAttribute("aria-busy", false);
  problem.textContent = message;
  result.hidden = !nodes.length;
  problem.hidden = !message;
});

form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
