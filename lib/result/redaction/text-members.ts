import { REDACTED } from './rules';
import type { RedactionRules } from './rules';

/** One way to write a named value in text. */
interface MemberSyntax {
  /** Captures the name, and ends where the value starts. */
  readonly prefix: RegExp;
  readonly value: RegExp;
}

/** The inside of a string, in which a quote is escaped by a backslash or by doubling. */
const QUOTED_VALUE =
  /(?<=")(?:[^"\\\n]|\\.|""){1,4000}(?=")|(?<=')(?:[^'\\\n]|\\.|''){1,4000}(?=')/y;

// A value is matched only after a sensitive name, so that another member's value cannot hide one.
const MEMBER_SYNTAXES: readonly MemberSyntax[] = [
  // name=\"value\", which ends at a quote with as many backslashes as the first
  {
    prefix: /(?<![\w.-])([\w.-]{2,80})(?:\\{1,15}")? ?[:=] ?\\{1,15}"/g,
    value: /(?<=(\\{1,15})")(?!\1")[^\n]{1,4000}?(?<!\\)(?=\1")/y,
  },
  // --name "value", and PASSWORD 'value' in SQL
  { prefix: /(?<![\w.-])(--[\w-]{2,80}|PASSWORD) ["']/g, value: QUOTED_VALUE },
  // name=value, unless the value is a variable such as $NAME or ${name}
  {
    prefix: /(?<![\w.-])([\w.-]{2,80})\]?=/g,
    value: /(?!\\+"\[REDACTED|\\+"\\+")(?:[^\s"'`&;<>=$({[]|\$(?![{(]|[A-Z_]+\b))[^\s"'`&;<>]*/y,
  },
  // A parameter of a percent-encoded URL
  { prefix: /%(?:3F|26)([\w.-]{2,80})%3D/gi, value: /(?:[^\s"'&<>%]|%(?!26)){1,4000}/y },
  // name: "value"
  {
    prefix: /(?<![\w.-])([\w.-]{2,80})["']?[ \t]{0,8}(?:=>|[:=])[ \t]{0,8}["']/g,
    value: QUOTED_VALUE,
  },
  // JSON whose quotes are escaped for a string or for HTML
  {
    prefix: /(?<![\w.-])([\w.-]{2,80})(\\{1,15}"|&quot;|&#34;) ?: ?\2/g,
    value: /(?!\\{1,15}"|&quot;|&#34;)[^"\n]{1,4000}?(?=\\{1,15}"|&quot;|&#34;)/y,
  },
  // name: value, on a line of its own or as a YAML block scalar
  {
    prefix:
      /\b(?<=^[ \t-]{0,80})((?:(?:API|access|client|private|secret) )?\w[\w.-]{1,79})(?::[ \t]{1,8}(?:[|>][-+]?\r?\n[ \t]{1,80})?|[ \t]{1,8}=[ \t]{1,8})/gim,
    value: /[^\s"'{[|>]\S*(?<![,;({])(?=[ \t]*$|[ \t]+#)/my,
  },
  // <name>value</name>
  {
    prefix: /<([\w:.-]{2,80})(?:\s[^<>]{0,500})?(?<!\/)>/g,
    value: /\s{0,100}<!\[CDATA\[.{0,4000}?\]\]>|[^<]+(?=<\/)/sy,
  },
  // <input name="name" value="value">
  {
    prefix: /\b(?:name|key)=["']([\w.[\]-]{2,80}?)\]?["'][^<>]{0,300}?\svalue=["']/g,
    value: /(?<=")[^"<]{1,4000}|(?<=')[^'<]{1,4000}/y,
  },
];

/** Replaces the value of each member of plain text, YAML, XML or a URL that has a sensitive name. */
export function redactTextMembers(text: string, rules: RedactionRules): string {
  return MEMBER_SYNTAXES.reduce((result, syntax) => redactSyntax(result, syntax, rules), text);
}

function redactSyntax(
  text: string,
  { prefix, value }: MemberSyntax,
  rules: RedactionRules,
): string {
  let redacted = '';
  let copiedIndex = 0;
  prefix.lastIndex = 0;
  for (let match; (match = prefix.exec(text));) {
    if (!rules.isSensitiveName(match[1]!)) continue;
    const start = (value.lastIndex = prefix.lastIndex);
    const secret = value.exec(text)?.[0];
    if (secret === undefined) continue;
    prefix.lastIndex = value.lastIndex;
    if (!rules.isSecretValue(secret, match[1])) continue;
    redacted += text.slice(copiedIndex, start) + REDACTED;
    copiedIndex = value.lastIndex;
  }
  return redacted + text.slice(copiedIndex);
}
