// Writes spans as OTLP/JSON. It joins texts, which is quicker than building objects for JSON.stringify.
"use strict";

const NEEDS_NO_ESCAPE = /^[ !#-[\]-~]*$/;
const KEYS_KEPT = 256;

function quoted(text) {
  if (NEEDS_NO_ESCAPE.test(text)) return `"${text}"`;
  // One lone surrogate would spoil a whole export.
  return JSON.stringify(text.toWellFormed?.() ?? Buffer.from(text).toString());
}

function anyValue(value) {
  if (typeof value === "string") return `{"stringValue":${quoted(value)}}`;
  if (typeof value === "boolean") return `{"boolValue":${value}}`;
  if (Number.isSafeInteger(value)) return `{"intValue":${value}}`;
  if (typeof value === "number") return `{"doubleValue":${Number.isFinite(value) ? value : `"${value}"`}}`;
  return Array.isArray(value) ? `{"arrayValue":{"values":[${Array.from(value, anyValue)}]}}` : "{}";
}

/** By key, the last value that an attribute had, with its text. Most have the same one in span after span. */
const lastAttributes = new Map();

function attributeText(key, value) {
  const last = lastAttributes.get(key);
  if (last?.value === value) return last.text;
  // Unlike a template, `join` makes a text of one piece, which is quick to copy into each export.
  const text = ['{"key":', quoted(key), ',"value":', anyValue(value), "}"].join("");
  if (lastAttributes.size >= KEYS_KEPT) lastAttributes.clear();
  if (typeof value !== "object") lastAttributes.set(key, { value, text });
  return text;
}

function attributesField(attributes) {
  let list = "";
  for (const key in attributes) {
    const value = attributes[key];
    if (value !== undefined && value !== null) list += (list && ",") + attributeText(key, value);
  }
  return `"attributes":[${list}]`;
}

const idFields = ({ traceId, spanId }) => `"traceId":${quoted(String(traceId))},"spanId":${quoted(String(spanId))}`;
const linkText = ({ context, attributes }) => `{${idFields(context ?? {})},${attributesField(attributes)}}`;

function eventText({ name, time, attributes }) {
  return `{"name":${quoted(String(name))},"timeUnixNano":"${time}000",${attributesField(attributes)}}`;
}

/** Takes microseconds, or the SDK's pair of seconds and nanoseconds. */
const nanoseconds = (time) =>
  Array.isArray(time) ? BigInt(Math.trunc(time[0])) * 1000000000n + BigInt(Math.trunc(time[1])) : `${time}000`;

/** Takes the fields of the agent's Span. `kind` is the API's number. */
function spanText({ ids, parent, name, kind, startTime, endTime, attributes, status, events, links }) {
  const above = parent?.spanContext();
  let text = `{${idFields(ids)},"name":${quoted(String(name))},"kind":${(kind | 0) + 1}`;
  if (above?.spanId) text += `,"parentSpanId":${quoted(String(above.spanId))}`;
  text += `,"flags":${above?.isRemote ? 0x301 : 0x101}`;
  text += `,"startTimeUnixNano":"${nanoseconds(startTime)}","endTimeUnixNano":"${nanoseconds(endTime)}"`;
  text += `,${attributesField(attributes)}`;
  if (status) text += `,"status":{"code":${status.code | 0},"message":${quoted(String(status.message ?? ""))}}`;
  if (events.length > 0) text += `,"events":[${events.map(eventText)}]`;
  if (links.length > 0) text += `,"links":[${links.map(linkText)}]`;
  return `${text}}`;
}

const resourceText = (attributes) => `{${attributesField(attributes)}}`;

const scopeTexts = new WeakMap();

function scopeText(scope) {
  const { name = "", version } = scope;
  if (!scopeTexts.has(scope))
    scopeTexts.set(scope, `{"name":${quoted(name)},"version":${quoted(String(version ?? ""))}}`);
  return scopeTexts.get(scope);
}

/** Takes a list of `{span, scope, resource}`, each as JSON. Neighbours share a scope and a resource if they can. */
function exportText(batch) {
  let text = "";
  let last;
  for (const each of batch) {
    const { span, scope, resource } = each;
    if (resource === last?.resource && scope === last.scope) text += `,${span}`;
    else text += `${text && "]}]},"}{"resource":${resource},"scopeSpans":[{"scope":${scope},"spans":[${span}`;
    last = each;
  }
  return `{"resourceSpans":[${text}]}]}]}`;
}

module.exports = { exportText, resourceText, scopeText, spanText };
