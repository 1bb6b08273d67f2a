import { isMessage, isRelativeCursor, REDACTED } from './rules';
import type { NameClass, RedactionRules } from './rules';
import { redactTextMembers } from './text-members';

/** An array or object that the scanner is inside. */
interface Frame {
  readonly isArray: boolean;
  /** The class of the member that holds this container. */
  readonly inheritedClass: NameClass;
  /** The name of the member that holds this container. */
  readonly parentName: string;
  /** Whether this container is inside one of captions or messages, such as `errors`. */
  readonly holdsMessages?: boolean;
  /** The name and class of the current member. An array keeps those of the member that holds it. */
  name: string;
  nameClass: NameClass;
  /** `hash` beside `salt` is a password hash. Without `salt` it is a digest. */
  hashEdit?: Edit;
  hasSalt?: true;
  /** `value` is a credential beside a label that names one, as in `{ name: 'API_KEY', value }`. */
  valueEdit?: Edit;
  hasSensitiveLabel?: true;
}

interface Edit {
  readonly start: number;
  readonly end: number;
  readonly replacement: string;
}

const REDACTED_LITERAL = JSON.stringify(REDACTED);
const MAX_REPORTED_PATHS = 20;
const MAX_PATH_SEGMENTS = 12;
/** How often JSON may be nested in a string of other JSON. A deeper string is replaced whole. */
const MAX_ENCODING_DEPTH = 8;

const TOKEN = /\s*("|[[\]{},:]|-?\d[\d.eE+-]*|true|false|null)/y;
const ESCAPE_SEQUENCE = /\\(?:["\\/bfnrt]|u[\dA-Fa-f]{4})/g;
const COLON = /\s*:/y;
const OBJECT_START = /\{\s*"/g;
/** The members that hold the secret of an object such as `apiKey: { id, value }`. */
const SECRET_PART_NAME =
  /^(?:value|hash|bcrypt|salt|token|key|plain_?text|encrypted|string|s|\$binary|base64|current|previous|old|new)$/i;
/** The last word of a member that describes a credential, such as `createdAt`, in snake case. */
const METADATA_NAME =
  /(?:^|[-_. ])(?:u?u?id|arn|name|username|email|owner|by|at|on|date|time|type|kind|status|state|label|title|description|message|msg|placeholder|hint|format|pattern|scope|permission|role|tag|prefix|last_?4|version|visibility|environment|provider|algorithm|namespace)s?$|^(?:url|href|self|object|path|field|param|required|in|\$ref)$/i;
const DATE = /^\d{4}-\d\d-\d\d(?:[T ][\d:.]{5,18}(?:Z|[+-][\d:]{2,5})?)?$/;
const MESSAGES_NAME = /^(?:\w{0,20}errors|labels|placeholders|hints|translations)$/i;
const LABEL_NAME = /^(?:name|key|path|param|field)$/i;

/**
 * Redacts one text. JSON is edited in its source, so that digits, member order and duplicate
 * members are kept, and it is recognized inside other text, such as NDJSON or an error message.
 */
export class CredentialScanner {
  /** The dotted paths at which something was replaced. `''` stands for plain text. */
  readonly redactedPaths = new Set<string>();
  readonly #rules: RedactionRules;
  readonly #nameClasses = new Map<string, NameClass>();
  #encodingDepth = 0;

  constructor(rules: RedactionRules) {
    this.#rules = rules;
  }

  /** Returns valid JSON for valid JSON. */
  redactJson(json: string): string {
    return this.#scanJson(json, 0).text;
  }

  /** Redacts any text. `name` is that of the member that holds it. */
  redactText(text: string, name = ''): string {
    if (this.#isClean(text, name)) return text;
    let redacted = '';
    for (let index = 0; index < text.length;) {
      OBJECT_START.lastIndex = index;
      const start = OBJECT_START.exec(text)?.index ?? text.length;
      redacted += this.#redactPlainText(text.slice(index, start), name);
      const scanned = this.#scanJson(text, start);
      redacted += scanned.text;
      index = scanned.end;
    }
    return redacted;
  }

  /** Replaces the cells of the sensitive columns of a table whose first row has the names. */
  redactTable(table: string, delimiter: string): string {
    const cellPattern = new RegExp(
      `("[^"]*(?:""[^"]*)*"|[^${delimiter}\\r\\n]*)(${delimiter}|\\r\\n?|\\n|$)`,
      'g',
    );
    const sensitiveNames: (string | undefined)[] = [];
    let isHeader = true;
    let columnIndex = 0;
    return table.replace(cellPattern, (match, cell: string, terminator: string) => {
      const name = isHeader ? undefined : sensitiveNames[columnIndex];
      if (isHeader) {
        const heading = cell.replaceAll('"', '').trim();
        sensitiveNames.push(this.#rules.isSensitiveName(heading) ? heading : undefined);
      }
      columnIndex = terminator === delimiter ? columnIndex + 1 : 0;
      isHeader &&= columnIndex > 0;
      if (name === undefined || !this.#rules.isSecretValue(cell)) return match;
      this.redactedPaths.add(name);
      return REDACTED + terminator;
    });
  }

  #isClean(text: string, memberName: string): boolean {
    return !this.#rules.mayHoldCredential(text) && !/authorization$/i.test(memberName);
  }

  #redactPlainText(text: string, memberName: string): string {
    // Malformed JSON splits a text into many short fragments.
    if (this.#isClean(text, memberName)) return text;
    const redacted = redactTextMembers(this.#rules.replaceByValue(text, memberName), this.#rules);
    if (redacted !== text && this.#encodingDepth === 0) this.redactedPaths.add('');
    return redacted;
  }

  /** Scans from `start` to the end of one value, or to the first token that is not JSON. */
  #scanJson(text: string, start: number): { text: string; end: number } {
    const frames: Frame[] = [
      {
        isArray: true,
        inheritedClass: 'ordinary',
        parentName: '',
        name: '',
        nameClass: 'ordinary',
      },
    ];
    const edits: Edit[] = [];
    const addEdit = (edit: Edit, name?: string): void => {
      edits.push(edit);
      this.#reportPath(frames, name);
    };
    let index = start;
    // If a credential's value is not JSON, its name is left to be scanned with it as plain text.
    let pendingNameIndex: number | undefined;
    do {
      TOKEN.lastIndex = index;
      const token = TOKEN.exec(text)?.[1];
      if (token === undefined) break;
      const tokenStart = TOKEN.lastIndex - token.length;
      const end = token === '"' ? findStringEnd(text, tokenStart) : TOKEN.lastIndex;
      const frame = frames.at(-1)!;
      let nameIndex = token === ':' ? pendingNameIndex : undefined;
      if (token === '"') {
        const literal = text.slice(tokenStart, end);
        const value = parseString(literal) ?? parseString(`${literal}"`);
        if (value === undefined) break;
        COLON.lastIndex = end;
        const isName = !frame.isArray && COLON.test(text);
        const redacted = isName
          ? this.#enterMember(frame, value)
          : this.#redactString(frame, value);
        if (redacted !== value) {
          addEdit({ start: tokenStart, end, replacement: JSON.stringify(redacted) });
        } else if (isName) {
          if (frame.nameClass !== 'ordinary') nameIndex = tokenStart;
        } else if (frame.nameClass !== 'revealed') {
          this.#trackDependentMember(frame, value, tokenStart, end);
        }
        if (!isName && /^salt$/i.test(frame.name)) frame.hasSalt = true;
      } else if (token === '{' || token === '[') {
        const { name, nameClass } = frame;
        frames.push({
          isArray: token === '[',
          inheritedClass: nameClass,
          parentName: name,
          holdsMessages: frame.holdsMessages || MESSAGES_NAME.test(name),
          name,
          nameClass,
        });
      } else if (token === '}' || token === ']') {
        if (frame.hashEdit && frame.hasSalt) addEdit(frame.hashEdit, 'hash');
        if (frame.valueEdit && frame.hasSensitiveLabel) addEdit(frame.valueEdit, 'value');
        frames.pop();
      } else if (frame.nameClass === 'configured' && /\d/.test(token)) {
        addEdit({ start: tokenStart, end, replacement: REDACTED_LITERAL });
      }
      index = end;
      pendingNameIndex = nameIndex;
    } while (frames.length > 1);
    index = pendingNameIndex ?? index;
    return { text: applyEdits(text, start, index, edits), end: index };
  }

  /** Records a string member that is a credential only beside a certain sibling, or is its label. */
  #trackDependentMember(frame: Frame, value: string, start: number, end: number): void {
    const name = frame.name.toLowerCase();
    if (name === 'hash') frame.hashEdit = { start, end, replacement: REDACTED_LITERAL };
    else if (name === 'value' && this.#rules.isSecretValue(value))
      frame.valueEdit = { start, end, replacement: REDACTED_LITERAL };
    // A label with a space is a caption, such as "Change password".
    else if (LABEL_NAME.test(name) && !value.includes(' ') && this.#rules.isSensitiveName(value))
      frame.hasSensitiveLabel = true;
  }

  /** Makes `name` the current member of `frame`, and returns it redacted: a token can be a key. */
  #enterMember(frame: Frame, name: string): string {
    const { inheritedClass } = frame;
    let nameClass = this.#nameClasses.get(name);
    let redacted = name;
    if (nameClass === undefined) {
      nameClass = this.#rules.classifyName(name);
      redacted = this.#redactNestedText(name, '');
      if (redacted === name) this.#nameClasses.set(name, nameClass);
    }
    frame.name = redacted;
    if (nameClass === 'revealed' || inheritedClass === 'revealed') frame.nameClass = 'revealed';
    else if (inheritedClass === 'configured') frame.nameClass = inheritedClass;
    else if (isRelativeCursor(name, frame.parentName)) frame.nameClass = 'cursor';
    else if (nameClass === 'ordinary' && ['credential', 'contained'].includes(inheritedClass))
      frame.nameClass = classifyContainedName(name);
    else if (inheritedClass === 'credential' && SECRET_PART_NAME.test(name))
      frame.nameClass = inheritedClass;
    else frame.nameClass = nameClass;
    return inheritedClass === 'revealed' ? name : redacted;
  }

  #redactString({ name, nameClass, holdsMessages }: Frame, value: string): string {
    if (nameClass === 'revealed') return value;
    if (nameClass === 'authorization') return this.#rules.redactAuthorization(value);
    if (nameClass === 'cookie' && value.includes('=')) return REDACTED;
    const isContained = nameClass === 'contained' && !DATE.test(value);
    if (nameClass === 'credential' || nameClass === 'configured' || isContained) {
      if (nameClass !== 'configured' && holdsMessages && isMessage(value)) return value;
      return this.#rules.isSecretValue(value, name) ? REDACTED : value;
    }
    return this.#redactNestedText(value, nameClass === 'cursor' ? 'cursor' : name);
  }

  #redactNestedText(value: string, name: string): string {
    if (this.#encodingDepth === MAX_ENCODING_DEPTH) return REDACTED;
    this.#encodingDepth++;
    const redacted = this.redactText(value, name);
    this.#encodingDepth--;
    return redacted;
  }

  #reportPath(frames: readonly Frame[], lastName?: string): void {
    if (this.#encodingDepth > 0 || this.redactedPaths.size >= MAX_REPORTED_PATHS) return;
    const names = frames
      .slice(-MAX_PATH_SEGMENTS)
      .filter(({ isArray }) => !isArray)
      .map(({ name }) => name);
    this.redactedPaths.add((lastName ? names.with(-1, lastName) : names).join('.'));
  }
}

/** Classifies an otherwise ordinary member of an object that has a credential's name. */
function classifyContainedName(name: string): NameClass {
  if (SECRET_PART_NAME.test(name)) return 'credential';
  return METADATA_NAME.test(name.replace(/(?<=[a-z])(?=[A-Z])/g, '_')) ? 'ordinary' : 'contained';
}

/** The index after the closing quote of the string at `start`, or the end of a truncated `text`. */
function findStringEnd(text: string, start: number): number {
  for (let index = start; (index = text.indexOf('"', index + 1)) !== -1;) {
    let backslashCount = 0;
    while (text[index - backslashCount - 1] === '\\') backslashCount++;
    if (backslashCount % 2 === 0) return index + 1;
  }
  return text.length;
}

function parseString(literal: string): string | undefined {
  if (literal.length < 2 || !literal.endsWith('"')) return undefined;
  if (!literal.includes('\\')) return literal.slice(1, -1);
  // Validated first, because a text can hold 100,000 invalid strings and each exception is slow.
  const unescaped = literal.slice(1, -1).replace(ESCAPE_SEQUENCE, '');
  return /["\\]|[^ -\uffff]/.test(unescaped) ? undefined : (JSON.parse(literal) as string);
}

function applyEdits(text: string, start: number, end: number, edits: Edit[]): string {
  let edited = '';
  let copiedIndex = start;
  for (const edit of edits.sort((a, b) => a.start - b.start)) {
    edited += text.slice(copiedIndex, edit.start) + edit.replacement;
    copiedIndex = edit.end;
  }
  return edited + text.slice(copiedIndex, end);
}
