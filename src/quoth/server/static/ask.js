import { $, call, element, guarded, highlight, toCodePoints } from "./common.js";

const SHOWN = 4;
const percent = (share) => (share < 0.005 ? "under 1%" : `${Math.min(99, Math.round(100 * share))}%`);
let servedDocuments = 0;
let pending = null;

function setEditing(isEditing) {
  $("context").hidden = !isEditing;
  $("marked").hidden = $("edit").hidden = isEditing;
}

function clearResult(message) {
  pending?.abort();
  $("result").hidden = true;
  Object.assign($("waiting"), { textContent: message, hidden: false });
}

function showInPlace(quote, context) {
  setEditing(false);
  if (context) return highlight($("marked"), context, quote?.start ?? null, quote?.end);
  if (!quote) return setEditing(true);
  const opening = `${quote.source}${quote.page ? `, page ${quote.page}` : ""}\n\n${quote.before}`;
  const text = opening + quote.text + quote.after;
  highlight($("marked"), text, toCodePoints(text, opening.length), toCodePoints(text, opening.length + quote.text.length));
}

function showCandidates(answer, context) {
  const buttons = answer.candidates.slice(0, SHOWN).map((quote) => {
    const button = element("button", {}, element("bdi", {}, quote.text), element("span", { className: "soft" }, percent(quote.confidence)));
    button.ariaPressed = quote.text === answer.text;
    button.onclick = () => {
      for (const other of buttons) other.ariaPressed = other === button;
      showInPlace(quote, context);
    };
    return button;
  });
  $("others").hidden = !buttons.length;
  $("others-title").textContent = answer.text ? "The answer and its runners-up" : "The closest quotes";
  $("candidates").replaceChildren(...buttons.map((button) => element("li", {}, button)));
}

async function ask(exhaustive) {
  const context = $("context").value.trim() ? $("context").value : null;
  if (!context && !servedDocuments) {
    $("context").focus();
    throw new Error("Paste a document first, or open a file.");
  }
  clearResult("Reading…");
  pending = new AbortController();
  const request = { question: $("question").value, context, top_k: SHOWN, exhaustive };
  const answer = await call("POST", "v1/ask", request, pending.signal).catch((error) => {
    if (error.name !== "AbortError") clearResult("There is no result.");
    throw error;
  });
  const isPartial = answer.windows_read < answer.windows_total;
  $("answer").textContent = answer.text || (context ? "No answer in this document" : "No answer in these documents");
  $("meter").value = answer.confidence;
  $("confidence").textContent = `${percent(answer.confidence)} confident`;
  $("extent").textContent = [
    isPartial ? `Read the likeliest ${answer.windows_read} of ${answer.windows_total} passages.` : "",
    answer.calibrated ? "" : "This reader's confidence is not calibrated.",
  ].join(" ");
  $("exhaustive").hidden = !isPartial;
  showCandidates(answer, context);
  $("waiting").hidden = true;
  $("result").hidden = false;
  showInPlace(answer.text ? answer : null, context);
  $("answer").scrollIntoView({ block: "nearest" });
}

async function open(file) {
  if (!file) return;
  $("context").value = (await call("POST", `v1/extract?name=${encodeURIComponent(file.name)}`, file)).text;
  $("file").value = "";
  setEditing(true);
  clearResult(`Ask a question about ${file.name}.`);
  $("question").focus();
}

$("form").onsubmit = guarded(() => ask(false));
$("exhaustive").onclick = guarded(() => ask(true));
$("edit").onclick = () => {
  setEditing(true);
  $("context").focus();
};
$("context").oninput = () => clearResult("Ask a question, and the answer is marked in the document.");
$("open").onclick = () => $("file").click();
$("file").onchange = guarded(() => open($("file").files[0]));

const hasFile = (event) => event.dataTransfer.types.includes("Files");
document.ondragover = (event) => {
  if (!hasFile(event)) return;
  event.preventDefault();
  document.body.classList.add("dropping");
};
document.ondragleave = () => document.body.classList.remove("dropping");
document.ondrop = (event) => {
  document.body.classList.remove("dropping");
  if (hasFile(event)) guarded(() => open(event.dataTransfer.files[0]))(event);
};

guarded(async () => {
  servedDocuments = (await call("GET", "health")).documents;
  $("served").hidden = !servedDocuments;
  $("served").textContent = `Leave this empty to ask the server's own documents (${servedDocuments}).`;
})();
