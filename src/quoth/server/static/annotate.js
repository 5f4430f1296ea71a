import { $, askFor, call, element, guarded, highlight, toCodePoints, toUnits } from "./common.js";

const TICK_SECONDS = 5;
const IDLE_SECONDS = 120;
let annotator = localStorage.getItem("annotator");
let paragraph, draft, checking;
let lastActive = Date.now();

const address = (rest = "") => `v1/paragraphs/${paragraph.number}${rest}`;
const textOf = ({ start, end }) => (start === null ? "" : Array.from(paragraph.context).slice(start, end).join(""));
const newId = () => Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => byte.toString(16).padStart(2, "0")).join("");
const content = () => ({ question: $("question").value, kind: $("kind").value || null, start: draft.start, end: draft.end });
const mayLeave = () => !$("question").value.trim() || confirm("Discard the question that is not saved?");

function verdictOf({ reply, fooled, problem }) {
  if (reply === null) return problem ?? "";
  const said = reply ? `it answers “${reply}”` : "it finds no answer";
  return fooled === null ? `So far, ${said}.` : `The reader is ${fooled ? "" : "not "}fooled: ${said}.`;
}

function check() {
  checking?.abort();
  const { signal } = (checking = new AbortController());
  $("verdict").textContent = $("copied").textContent = "";
  setTimeout(async () => {
    if (signal.aborted || !$("question").value.trim()) return;
    const review = await call("POST", address("/check"), content(), signal).catch(() => null);
    if (!review) return;
    Object.assign($("verdict"), { textContent: verdictOf(review), className: review.fooled ? "good" : "" });
    $("copied").textContent = review.copied && `“${review.copied}” is copied from the text. Use your own words.`;
  }, 250);
}

function setSpan(start, end) {
  Object.assign(draft, { start, end });
  highlight($("paragraph"), paragraph.context, start, end);
  $("other-place").hidden = start === null || paragraph.context.split(textOf(draft)).length < 3;
  $("span").setCustomValidity(start === null && $("span").value.trim() ? "This is not in the paragraph." : "");
  check();
}

function findSpan(from) {
  const [text, { context }] = [$("span").value.trim(), paragraph];
  const found = text ? [context.indexOf(text, from), context.indexOf(text)].find((at) => at >= 0) : undefined;
  if (found === undefined) return setSpan(null, null);
  setSpan(toCodePoints(context, found), toCodePoints(context, found + text.length));
}

function takeSelection() {
  const selection = getSelection();
  if (!selection.rangeCount || selection.isCollapsed || !$("paragraph").contains(selection.anchorNode)) return;
  const range = selection.getRangeAt(0).cloneRange();
  if (!$("paragraph").contains(range.startContainer)) range.setStart($("paragraph"), 0);
  if (!$("paragraph").contains(range.endContainer)) range.setEnd($("paragraph"), $("paragraph").childNodes.length);
  const before = new Range();
  before.setStart($("paragraph"), 0);
  before.setEnd(range.startContainer, range.startOffset);
  const [text, from] = [range.toString(), before.toString().length];
  $("span").value = text.trim().replace(/\s+/g, " ");
  setSpan(toCodePoints(paragraph.context, from), toCodePoints(paragraph.context, from + text.length));
}

function showKind() {
  const kind = $("kind").value;
  Object.assign($("hint"), { textContent: paragraph.kinds[kind] ?? "", hidden: !kind });
  $("span-label").textContent = kind ? "Plausible answer" : "Answer";
}

function edit(question) {
  draft = { id: question?.id ?? newId(), version: question?.version ?? null };
  $("question").value = question?.question ?? "";
  $("kind").value = question ? question.kind ?? "" : $("kind").value;
  $("span").value = question ? textOf(question).replace(/\s+/g, " ") : "";
  $("save").textContent = question ? "Save" : "Add";
  $("cancel").hidden = !question;
  showKind();
  setSpan(question?.start ?? null, question?.end ?? null);
  $("question").focus();
}

function row(question, notes, ...buttons) {
  const words = element("div", { className: "grow" }, element("p", { dir: "auto" }, question),
    element("p", { className: "soft" }, ...notes.filter(Boolean).flatMap((note) => [" · ", element("bdi", {}, note)]).slice(1)));
  return element("li", { className: "row" }, words, ...buttons);
}

function newRow(question) {
  const remove = async () => show(await call("POST", address(`/questions/${question.id}/delete`), { annotator, version: question.version }));
  const actions = question.annotator === annotator ? { Edit: () => mayLeave() && edit(question), Delete: remove } : {};
  const buttons = Object.entries(actions).map(([label, action]) => element("button", { className: "small", onclick: guarded(action) }, label));
  const answer = question.kind ? `No answer (${question.kind})` : textOf(question);
  return row(question.question, [answer, question.fooled && "fooled the reader", question.annotator], ...buttons);
}

function showWork(work) {
  const isChanged = !$("questions").childElementCount || JSON.stringify(work.questions) !== JSON.stringify(paragraph.questions);
  Object.assign(paragraph, work);
  const count = work.questions.filter((question) => question.kind).length;
  const others = work.present.filter((name) => name !== annotator);
  const seconds = Math.round(work.seconds);
  $("count").textContent = `${count} of ${paragraph.target} unanswerable`;
  $("meter").value = count / paragraph.target;
  $("overall").textContent = `${work.finished} of ${work.paragraphs} paragraphs finished`;
  $("activity").textContent = `Paragraph ${paragraph.number} · ${Math.floor(seconds / 60)} min ${seconds % 60} s spent` + (others.length ? ` · also open for ${others.join(", ")}` : "");
  const existing = paragraph.existing.map(({ question, answers }) => row(question, [answers ? answers[0] ?? "No answer" : "Not labelled"]));
  if (isChanged) $("questions").replaceChildren(...existing, ...work.questions.map(newRow));
}

function show(loaded) {
  const isOther = loaded.number !== paragraph?.number;
  paragraph = loaded;
  if ($("kind").length === 1) {
    $("kind").append(...Object.keys(loaded.kinds).map((kind) => new Option(`No: ${kind.replaceAll("-", " ")}`, kind)));
  }
  $("title").textContent = loaded.title?.replaceAll("_", " ") || "Paragraph";
  $("previous").disabled = loaded.number === 1;
  $("questions").replaceChildren();
  showWork(loaded);
  history.replaceState(null, "", `#${loaded.number}`);
  if (isOther) edit(null);
}

async function chooseName() {
  do annotator = (await askFor("Your name, for the questions that you write")) || annotator;
  while (!annotator);
  localStorage.setItem("annotator", annotator);
  $("name").textContent = annotator;
  if (paragraph) show(paragraph);
}

$("form").onsubmit = guarded(async () => {
  show(await call("PUT", address(`/questions/${draft.id}`), { ...content(), annotator, version: draft.version }));
  edit(null);
});
$("question").oninput = check;
$("kind").onchange = () => {
  showKind();
  check();
};
$("span").oninput = () => findSpan(0);
$("other-place").onclick = () => findSpan(toUnits(paragraph.context, draft.start) + 1);
$("cancel").onclick = () => edit(null);
$("name").onclick = guarded(chooseName);
$("undo").onclick = guarded(async () => mayLeave() && show(await call("POST", "v1/undo", { annotator })));
$("next").onclick = guarded(async () => mayLeave() && show(await call("POST", "v1/next", { annotator, after: paragraph.number })));
$("previous").onclick = guarded(async () => mayLeave() && show(await call("GET", `v1/paragraphs/${paragraph.number - 1}`)));
$("export").onclick = guarded(async () => {
  const file = new Blob([JSON.stringify(await call("GET", "v1/export"))], { type: "application/json" });
  element("a", { href: URL.createObjectURL(file), download: "annotations.json" }).click();
});
// A mouse selection ends on release. One made by touch is taken when the form is next touched.
document.onmouseup = takeSelection;
$("form").onpointerdown = takeSelection;
document.onkeydown = document.onpointermove = () => {
  lastActive = Date.now();
};
window.onbeforeunload = (event) => {
  if ($("question").value.trim()) event.preventDefault();
};

setInterval(async () => {
  if (!paragraph || document.hidden || Date.now() - lastActive > 1000 * IDLE_SECONDS) return;
  const asked = paragraph;
  const work = await call("POST", address("/time"), { annotator, seconds: TICK_SECONDS }).catch(() => null);
  if (work && asked === paragraph) showWork(work);
}, 1000 * TICK_SECONDS);

guarded(async () => {
  if (!annotator) await chooseName();
  $("name").textContent = annotator;
  const number = Number(location.hash.slice(1));
  show(await (number ? call("GET", `v1/paragraphs/${number}`) : call("POST", "v1/next", { annotator })));
})();
