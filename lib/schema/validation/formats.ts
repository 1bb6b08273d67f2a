import { isIPv4, isIPv6 } from 'node:net';

/*
 * The route's own validator is authoritative, and validator libraries disagree on edge cases. So each
 * test here rejects only what all of them reject.
 */

// ISO 8601 at any precision: calendar, week and ordinal dates, with or without separators.
const MONTH_AND_DAY = String.raw`(?:0[1-9]|1[0-2])(?:-?(?:0[1-9]|[12]\d|3[01]))?`;
const WEEK = String.raw`W[0-5]\d(?:-?[1-7])?`;
const DATE = String.raw`(?:[+-]\d{2}|[+-])?\d{4}(?:-?(?:${MONTH_AND_DAY}|${WEEK}|[0-3]\d\d))?`;
const TIME_OF_DAY = String.raw`(?:[01]\d|2[0-4])(?::?[0-5]\d(?::?(?:[0-5]\d|60))?)?(?:[.,]\d+)?`;
const ZONE = String.raw`(?:Z|[+-]\d\d:?(?:\d\d)?)`;
const ISO_8601 = new RegExp(
  String.raw`^${DATE}(?:[T\s](?:${TIME_OF_DAY}:?)?(?:[0-5]\d(?:[.,]\d+)?)?${ZONE}?)?$`,
  'i',
);
const SLASHED_DATE = /^\d{4}[/-](?:0?[1-9]|1[0-2])[/-](?:0?[1-9]|[12]\d|3[01])$/;
const TIME = new RegExp(String.raw`^(?:${TIME_OF_DAY}|\d:[0-5]\d(?::[0-5]\d)?)${ZONE}?$`, 'i');

const isDate = (text: string): boolean => ISO_8601.test(text) || SLASHED_DATE.test(text);

function isEmail(text: string): boolean {
  const atIndex = text.lastIndexOf('@');
  if (atIndex < 1 || !/^[^ \t\r\n]+$/.test(text.slice(atIndex + 1))) return false;
  // A quoted local part, or a display name ahead of `<`, may contain any character.
  return /["<]/.test(text) || !/[ \t\r\n@]/.test(text.slice(0, atIndex));
}

/** Accepts an absolute URL, or text that starts with a plausible host. */
function isUrl(text: string): boolean {
  const hasHost = /[^./]\.[^./]|:[\da-f:]|^(?:\/\/|localhost\b)/i.test(text);
  return (hasHost && !/\s/.test(text)) || URL.canParse(text);
}

const isHostname = (text: string): boolean => /^[^\s/@?#]+$/.test(text);
const stripCidrSuffix = (text: string): string => text.replace(/\/\d{1,3}$/, '');

/** The `format` values that are validated. Any other is an annotation. */
export const FORMATS: Record<string, RegExp | ((text: string) => boolean)> = {
  date: isDate,
  'date-time': isDate,
  time: TIME,
  duration: /^[+-]?P[\d.,+\-YMWDTHS]+$/i,
  email: isEmail,
  'idn-email': isEmail,
  uri: isUrl,
  url: isUrl,
  iri: isUrl,
  hostname: isHostname,
  'idn-hostname': isHostname,
  ipv4: (text) => isIPv4(stripCidrSuffix(text).replace(/\b0{1,2}(?=\d)/g, '')),
  ipv6: (text) => isIPv6(stripCidrSuffix(text)),
  uuid: /^(?:urn:uuid:)?[[{(]?[\da-f]{8}(?:[:-]?[\da-f]{4}){3}[:-]?[\da-f]{12}[\]})]?$/i,
};
