// JSON that keeps whole numbers past 2^53, so that no card or edit rounds an id.

/** A browser without these rounds such numbers. @type {{rawJSON?: (text: string) => unknown, isRawJSON?: (value: unknown) => boolean}} */
const { rawJSON, isRawJSON } = /** @type {any} */ (JSON);

/** Is JSON.parse, whose long numbers JSON.stringify writes back as they were. @param {string} text @returns {any} */
export function parse(text) {
  if (!rawJSON || !/\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value, /** @type {any} */ context = {}) => (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER ? rawJSON(context.source) : value));
}

/** Reads what a person typed as JSON, or else as plain text. @param {string} text */
export function parseOrText(text) {
  try {
    return parse(text);
  } catch {
    return text;
  }
}

/** Reports whether a value is a list or an object. @param {unknown} value */
export function isComposite(value) {
  return typeof value === "object" && value !== null && !isRawJSON?.(value);
}

/** @param {unknown} value */
export function pretty(value) {
  return JSON.stringify(value ?? null, null, 2);
}
