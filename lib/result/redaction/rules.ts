import { isCursorName, normalizeName } from '../member-names';

/** What replaces a credential. */
export const REDACTED = '[REDACTED]';

/** What the name of a member says about its value. */
export type NameClass =
  /** One of `reveal`: nothing in the value changes. */
  | 'revealed'
  /** One of `redact.keys`: every string and number in the value is replaced. */
  | 'configured'
  | 'credential'
  /** A member of an object that has a credential's name, such as `apiKeys.stripe`. */
  | 'contained'
  /** An HTTP header that carries credentials. Other data has these names too. */
  | 'authorization'
  | 'cookie'
  /** A page token, which may be a JWT. */
  | 'cursor'
  | 'ordinary';

const SEPARATOR = '[-_.:/ ]{0,2}';
/** The end of a credential's name. A space stands for an optional separator. */
const CREDENTIAL_NAME = `(?:${[
  'pass (?:word|wd|phrase|hash|code)',
  '(?:db|smtp|mail|user|admin) pass',
  'hashed pw',
  'pwd',
  'secret(?: (?:access )?key)?',
  '(?:api|private) key',
  '(?:access|refresh|session|reset|auth|api|bearer|password|secret|remember|id) token',
].join(
  '|',
)})(?: (?:hash|hashed|digest|salt|pem|hex|base|enc|encrypted|plain|value|string|confirm|confirmation))?(?:s|es| \\d)?`.replaceAll(
  ' ',
  SEPARATOR,
);
const CREDENTIAL_NAME_END = new RegExp(`${CREDENTIAL_NAME}[-_]*$`, 'i');
/** A flag about a credential, such as `hasPassword: "Y"`, or a word that only ends in "id". */
const PREDICATE_NAME = /^(?:(?:is|has)[A-Z_-]|(?:IS|HAS)_)|(?:[Vv]al|[Pp]a|[Gg]r)id[-_]?[Tt]oken/;
const AUTHORIZATION_NAME = /^(?:(?:proxy|http|x)[\w-]{0,30})?authorization$/i;
const COOKIE_NAME = /^(?:(?:set|http)[-_]?)?cookies?$/i;
const SCHEME = 'Bearer|Basic|Token|Api-?Key|Bot|Negotiate|NTLM|SSWS';
const SCHEME_PREFIX = new RegExp(`^(?:${SCHEME}) +`, 'i');
/** A status, a sentence or an approval code, as in `authorization: "approved"`. */
const NON_HEADER_VALUE =
  /^(?:[A-Za-z][a-z]{0,14}(?:[ _][a-z]{1,15}){0,30}\.?|[A-Z_]{1,15}|\w{0,7})$/;
const PREVIOUS_PAGE_PREFIX = /^(?:prev(?:ious)?|start|before)/i;
/** Positions in a list only as a URL parameter or in a paging object: an audit record has them too. */
const RELATIVE_CURSOR_NAME = /^(?:after|before)$/i;
const PAGING_NAME = /^(?:cursors?|paging|pagination|page_?info|page)$/i;
const ACTION_NAME = /^(?:forgot(?:ten)?|reset|change|update|recover|set)[-_]?password$/i;
/** Only words in the path and no query, since a reset link with a token is a credential. */
const ACTION_URL =
  /^(?:https?:\/\/[\w.:-]{1,200})?(?:[/_.#-]{1,3}(?:[a-z]{1,15}(?:[A-Z][a-z]{2,15}){0,2}|v\d)){1,8}\/?$/;
const WORKING_DIRECTORY =
  /^(?:\/(?:home|Users|root|var|usr|opt|srv|tmp|app|mnt|etc|data|work(?:spaces?)?)(?:\/|$)|\/$|[A-Z]:\\)/;
const CAPTION =
  /^(?=\p{Lu})(?:\p{L}{1,20} ){0,8}(?:[Pp]ass(?:word|phrase)|[Ss]ecret|[Kk]ey|[Tt]oken)(?: \p{L}{1,20}){0,8}[.:?]?$/u;
const NON_SECRET_VALUE = /^(?:true|false|null|yes|no|required|\**)$/i;
const VALIDATION_MESSAGE =
  /^(?=[\p{L}\d ,.'"`!()-]{1,500}$)(?=.* |\p{L}+\.?$).*\b(?:required|invalid|incorrect|missing|expired|must|should|cannot|can't|not|too|at least|wrong)\b/iu;

// Each pattern is bounded, or starts only at the start of a token, so that a scan is linear.
// None has an open `{n,}`, with which V8 overflows its backtracking stack on a long token.
const PASSWORD_HASH =
  /\$2[abxy]?\$\d\d\$[./A-Za-z\d]{53}|(?:\$(?:argon2(?:id|i|d)|scrypt|pbkdf2[\w-]{0,10}|apr1|[1567]|g?y|[PH])\$|\b(?:pbkdf2[_:]sha\d{1,3}(?::\d{1,9})?|scrypt(?::\d{1,9}){0,3})\$)[\w$=,./+-]{20,1000}/g;
const JWT =
  /(?:(?<![\w-])|(?<=%[\dA-F]{2}|\\[nrt]))eyJ[\w-]{8}[\w-]*\.[\w-]*\.[\w-]+(?:\.[\w-]+\.[\w-]+)?/g;
/** The end line is optional, because the app may have truncated the text. */
const PEM_PRIVATE_KEY =
  /-----BEGIN [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:(?:[^-]|-(?!----)){20,20000}-----END [A-Z\d ]{0,50}-----|[\s\\][\w+/=\s\\]{20}[\w+/=\s\\]*)/g;
/** Up to the last `@` of the authority, since passwords are often not percent-encoded. */
const URL_PASSWORD =
  /:\/\/([^\s"/:?#[]{0,200}):((?:[^\s"@:]|:(?!\/\/)){1,200}(?:@[^\s"@/?#,]{0,200}){0,5})(?=@)/g;
const AUTHORIZATION = /\b((?:Bearer|Basic) +)([\w.~+/=-]{6}[\w.~+/=-]*)/gi;
const AUTHORIZATION_HEADER = new RegExp(
  String.raw`(authorization["']? ?[:=] ?["']?(?:${SCHEME}) +)[\w.~+/=-]{6}[\w.~+/=-]*`,
  'gi',
);
const COOKIE_HEADER = /(\bcookie["']?: ?["']?)[\w.-]{1,200}=[^\r\n"']+/gi;
/** A word of a sentence, as in "Bearer authentication is required." */
const PROSE_WORD = /^(?:[A-Za-z][a-z]{0,14}\.?|[a-z]+=)$/;
const PARAMETER_BEFORE_VALUE = /([\w-]+)\]?=$/;

/**
 * A pattern that any text with such a value matches, and a substring that the pattern requires.
 * Searching for one rare character is about 30 times as fast as running a pattern.
 */
const VALUE_HINTS: readonly (readonly [substring: string, pattern: RegExp])[] = [
  ['$', /\$(?:2[abxy]?\$|argon2|scrypt|pbkdf2|apr1|[1567PHy]\$|gy\$)|pbkdf2[_:]|scrypt[:$]/],
  ['J', /eyJ/],
  ['PRIVATE KEY', /-----BEGIN/],
  ['@', /:\\*\/\\*\/[^\s"/:?#]{0,200}:(?:[^\s"@:]|:(?!\/\/)){1,400}@/],
  // An escaped ASCII character could hide any name or value.
  ['\\', /\\u00[2-7]/],
];

/** The names and value patterns that one operation's results are redacted by. */
export class RedactionRules {
  readonly #configuredNames: ReadonlySet<string>;
  readonly #revealedNames: ReadonlySet<string>;
  readonly #hintPattern: RegExp;

  /**
   * @param isErrorText Whether the text is an error message, in which a bearer credential is
   * replaced wherever it stands, and a validation message under a credential's name is kept.
   */
  constructor(
    keys: readonly string[],
    reveal: readonly string[],
    readonly isErrorText: boolean,
  ) {
    this.#configuredNames = new Set(keys.map(normalizeName));
    this.#revealedNames = new Set(reveal.map(normalizeName));
    const configured = [...this.#configuredNames].map((name) =>
      Array.from(name, (character) => RegExp.escape(character)).join('[^a-z\\d]{0,4}'),
    );
    const hints = [
      String.raw`(?:${[CREDENTIAL_NAME, 'salt', 'authorization', 'cookie', ...configured].join('|')})[-_\\"'\]]{0,20}(?:\s{0,100}[:=>\\,}&%]|\s[\w:-]{1,40}=|\s["']|(?<=["'])\s)`,
      ...(/[^ -~]/.test(configured.join('')) ? [String.raw`\\u`] : []),
      ...(isErrorText ? ['bearer |basic '] : []),
    ];
    this.#hintPattern = new RegExp(hints.join('|'), 'i');
  }

  /** `false` if nothing in `text` needs redaction, whether it is plain text or JSON source. */
  mayHoldCredential(text: string): boolean {
    return (
      this.#hintPattern.test(text) ||
      VALUE_HINTS.some(([substring, pattern]) => text.includes(substring) && pattern.test(text))
    );
  }

  /** Classifies a member name, in any letter case and with any separators. */
  classifyName(name: string): NameClass {
    const normalized = normalizeName(name);
    if (this.#revealedNames.has(normalized)) return 'revealed';
    if (this.#configuredNames.has(normalized)) return 'configured';
    if (CREDENTIAL_NAME_END.test(name) && !PREDICATE_NAME.test(name)) return 'credential';
    if (AUTHORIZATION_NAME.test(name)) return 'authorization';
    if (COOKIE_NAME.test(name)) return 'cookie';
    if (RELATIVE_CURSOR_NAME.test(name)) return 'ordinary';
    if (/^(?:marker|bookmark)$/i.test(name)) return 'cursor';
    return isCursorName(name.replace(PREVIOUS_PAGE_PREFIX, 'next')) ? 'cursor' : 'ordinary';
  }

  /** Whether a member of this name is replaced whole. */
  isSensitiveName(name: string): boolean {
    const nameClass = this.classifyName(name);
    return nameClass === 'credential' || nameClass === 'configured';
  }

  /** Whether the value of a sensitive member is a secret: not a flag, a mask, a path or a message. */
  isSecretValue(value: string, name = ''): boolean {
    if (NON_SECRET_VALUE.test(value)) return false;
    if (ACTION_NAME.test(name) && /^(?:\/|http)/.test(value) && ACTION_URL.test(value))
      return false;
    if (/^(?:old)?pwd$/i.test(name) && WORKING_DIRECTORY.test(value)) return false;
    return !(this.isErrorText && VALIDATION_MESSAGE.test(value));
  }

  /** Replaces what follows the scheme in the value of an `authorization` member. */
  redactAuthorization(value: string): string {
    const scheme = SCHEME_PREFIX.exec(value)?.[0] ?? '';
    if (!scheme && NON_HEADER_VALUE.test(value)) return value;
    return this.isSecretValue(value.slice(scheme.length)) ? scheme + REDACTED : value;
  }

  /** Replaces each credential in `text` that its format identifies. `name` is that of its member. */
  replaceByValue(text: string, name: string): string {
    const replaced = text
      .replace(PEM_PRIVATE_KEY, REDACTED)
      .replace(PASSWORD_HASH, REDACTED)
      .replace(URL_PASSWORD, (match, user: string, password: string, index: number, url: string) =>
        isHostAndPort(url.slice(Math.max(0, index - 5), index), user, password)
          ? match
          : `://${user}:${REDACTED}`,
      )
      .replace(COOKIE_HEADER, `$1${REDACTED}`)
      .replace(AUTHORIZATION_HEADER, `$1${REDACTED}`)
      .replace(JWT, (token, index: number, source: string) => {
        const prefix = source.slice(Math.max(0, index - 40), index);
        const owner = PARAMETER_BEFORE_VALUE.exec(prefix)?.[1] ?? name;
        const nameClass =
          RELATIVE_CURSOR_NAME.test(owner) && owner !== name ? 'cursor' : this.classifyName(owner);
        return nameClass === 'cursor' || nameClass === 'revealed' ? token : REDACTED;
      });
    if (!this.isErrorText && !/authorization$/i.test(name)) return replaced;
    return replaced.replace(AUTHORIZATION, (match, scheme: string, credential: string) =>
      PROSE_WORD.test(credential) ? match : scheme + REDACTED,
    );
  }
}

/** Whether `://user:password@` is rather a host, a port, and a path or query that holds an `@`. */
function isHostAndPort(scheme: string, user: string, password: string): boolean {
  if (!/^\d{1,5}[/?#,;]/.test(password)) return false;
  if (/^localhost$|^[^@]*\.[^@]*$/.test(user) || /[?;][\w.-]+=|^\d{4,5},/.test(password))
    return true;
  return /(?:http|ws)s?$/i.test(scheme) && /^(?:80|443|\d{4,5})\//.test(password);
}

/** Whether the member `name` of the object `parentName` is a cursor, such as `cursors.after`. */
export function isRelativeCursor(name: string, parentName: string): boolean {
  return RELATIVE_CURSOR_NAME.test(name) && PAGING_NAME.test(parentName);
}

/** Whether `value` reads as a caption or a validation message. */
export function isMessage(value: string): boolean {
  return CAPTION.test(value) || VALIDATION_MESSAGE.test(value);
}
