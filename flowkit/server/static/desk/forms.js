// A form for a JSON Schema. What it has no control for is edited as JSON, and the server has the last word.

import { parse } from "./api.js";
import { h, options } from "./dom.js";
import { isRecord, sentence, shown, words } from "./format.js";

const MASK = "**********";
const DEEPEST = 4;
const INPUT_TYPES = { date: "date", email: "email" };

/** Gives its `element`, and `read()`, which throws a sentence for what cannot be read. */
export function formFor(schema, value, label = "Value") {
  const top = resolve(schema ?? {}, schema);
  return top.properties ? group(top, value, schema, 0) : control(top, value, { label, required: true }, schema, 0);
}

function resolve(schema, root) {
  const { $ref, anyOf, ...rest } = schema;
  if ($ref) return { ...root.$defs?.[$ref.split("/").pop()], ...rest };
  if (!anyOf) return schema;
  const real = anyOf.filter((one) => one.type !== "null");
  const nullable = real.length < anyOf.length;
  if (real.length === 1) return { ...resolve(real[0], root), ...rest, nullable };
  const decimal = real.every((one) => one.type === "number" || one.type === "string") && real.some((one) => one.type === "number");
  return decimal ? { ...rest, type: "string", format: "decimal", nullable } : { ...rest, nullable };
}

function group(schema, value, root, depth) {
  const fields = Object.entries(schema.properties).map(([name, given]) => {
    const about = { label: sentence(given.title ?? words(name)), required: schema.required?.includes(name) };
    return [name, control(resolve(given, root), value?.[name], about, root, depth + 1)];
  });
  return {
    element: h("div", { class: "fields" }, fields.map(([, field]) => field.element)),
    read: () => Object.fromEntries(fields.map(([name, field]) => [name, field.read()]).filter(([, item]) => item !== undefined)),
  };
}

function control(schema, value, { label, required }, root, depth) {
  if ("const" in schema || value === MASK || schema.format === "password") {
    const fixed = "const" in schema ? schema.const : value;
    return { element: h("div", { class: "field" }, h("span", {}, label), shown(fixed)), read: () => fixed };
  }
  if (schema.properties && depth < DEEPEST && (isRecord(value) || (required && !schema.nullable))) {
    const inner = group(schema, value, root, depth);
    return { element: h("fieldset", {}, h("legend", {}, label), inner.element), read: inner.read };
  }
  const [input, convert] = inputFor(schema, value === undefined ? schema.default : value);
  const initial = input.value;
  const needed = required && !schema.nullable;
  const hint = schema.description && h("small", {}, schema.description);
  const element = h("label", { class: "field" }, h("span", {}, label, input.dataset.json && " (JSON)"), input, hint);
  if (needed) input.setAttribute("aria-required", "true");
  return {
    element,
    read() {
      try {
        if (input.validity.badInput) throw new Error("finish this, or clear it");
        if (input.value === initial && (value !== undefined || !required)) return value; // Exactly as it came.
        if (input.value.trim()) return convert(input.value);
        // To leave out what was cleared would bring back a default, or the value from before.
        if (schema.nullable) return null;
        if (!needed && schema.type === "string" && !schema.format && !schema.enum) return "";
        throw new Error("fill this in");
      } catch (error) {
        input.focus();
        throw new Error(`${label}: ${error instanceof SyntaxError ? "this is not JSON" : error.message}.`);
      }
    },
  };
}

function inputFor(schema, value) {
  const choices = schema.enum ?? (schema.type === "boolean" && [true, false]);
  if (choices) {
    const name = (choice) => (typeof choice === "boolean" ? (choice ? "Yes" : "No") : String(choice));
    const select = h("select", {}, options([["", "Choose…"], ...choices.map((choice, at) => [at, name(choice)])]));
    select.value = choices.includes(value) ? choices.indexOf(value) : "";
    return [select, (at) => choices[at]];
  }
  const numeric = schema.type === "integer" || schema.type === "number" || schema.format === "decimal";
  if (numeric || schema.type === "string") {
    const text = value?.rawJSON ?? String(value ?? "");
    const placeholder = { "date-time": "2030-01-31T14:00:00Z", time: "14:00", duration: "PT1H30M" }[schema.format];
    const input = text.includes("\n")
      ? h("textarea", { rows: 3 })
      : h("input", { type: INPUT_TYPES[schema.format] ?? "text", inputmode: numeric && "decimal", placeholder, dir: "auto" });
    input.value = text;
    return [input, numeric ? (typed) => figure(typed.trim(), schema) : (typed) => typed];
  }
  const area = h("textarea", { rows: 3, class: "code", spellcheck: "false", "data-json": "yes" });
  area.value = value === undefined ? "" : JSON.stringify(value, null, 2);
  return [area, parse];
}

function figure(text, schema) {
  // With no guess at a comma, which is a thousand times more to some readers than to others.
  if (!(schema.type === "integer" ? /^-?\d+$/ : /^-?\d+(\.\d+)?$/).test(text)) {
    throw new Error(schema.type === "integer" ? "write a whole number, such as 1250" : "write a number, such as 1250.50");
  }
  return schema.type === "string" ? text : parse(text.replace(/^(-?)0+(?=\d)/, "$1"));
}
