export const $ = (id) => document.getElementById(id);

/** Strings among the children become text, never markup. */
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** The server counts code points, and JavaScript counts UTF-16 units. */
export function toUnits(text, codePoints) {
  let units = 0;
  for (let count = 0; count < codePoints; count++) units += text.codePointAt(units) > 0xffff ? 2 : 1;
  return units;
}

export const toCodePoints = (text, units) => Array.from(text.slice(0, units)).length;

/** Fill `box` with `text`, marked from `start` to `end` in code points. */
export function highlight(box, text, start = null, end = null) {
  if (start === null) return box.replaceChildren(text);
  const [from, to] = [toUnits(text, start), toUnits(text, end)];
  const mark = element("mark", {}, text.slice(from, to));
  box.replaceChildren(text.slice(0, from), mark, text.slice(to));
  const top = mark.offsetTop - box.scrollTop;
  if (top < 0 || top > box.clientHeight - 40) box.scrollTop = mark.offsetTop - box.clientHeight / 3;
}

export function askFor(label, type = "text") {
  const input = element("input", { id: "asked", type, required: true, pattern: ".*\\S.*" });
  const form = element("form", { method: "dialog", className: "stack" },
    element("label", { htmlFor: "asked" }, label), input,
    element("button", { className: "primary" }, "Continue"));
  const dialog = element("dialog", {}, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(input.value.trim());
  }));
}

let tokenRequest = null;

export async function call(method, path, body, signal) {
  const isFile = body instanceof Blob;
  const headers = { "Content-Type": isFile ? "application/octet-stream" : "application/json" };
  const token = sessionStorage.getItem("token");
  if (token) headers.Authorization = `Bearer ${token}`;
  const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);
  const content = isFile ? body : JSON.stringify(body, wellFormed);
  const response = await fetch(path, { method, headers, signal, body: content }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server cannot be reached, or refused so large a request.");
  });
  if (response.status === 401) {
    const given = await (tokenRequest ??= askFor("This server needs its token", "password"));
    tokenRequest = null;
    if (!given) throw new Error("This server needs its token.");
    sessionStorage.setItem("token", given);
    return call(method, path, body, signal);
  }
  const result = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  if (!response.ok) throw new Error(result.error);
  return result;
}

/** An event handler that shows its failure in the page. */
export const guarded = (action) => async (event) => {
  event?.preventDefault();
  $("error").hidden = true;
  try {
    await action(event);
  } catch (error) {
    if (error.name === "AbortError") return;
    Object.assign($("error"), { textContent: error.message, hidden: false });
    $("error").scrollIntoView({ block: "nearest" });
  }
};
