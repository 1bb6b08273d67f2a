const SEPARATORS = /[^\p{L}\p{N}]/gu;

const CURSOR_NAME =
  /^(?:(?:odata)?next(?:page)?(?:cursor|token|url|uri|link|href|offset|marker|key|id|number|params)?|nextrecordsurl|(?:end|after|last|page)?cursor|page(?:token|state)|(?:next)?continuation(?:token)?|paginationtoken|lastevaluatedkey|scrollid|searchafter|startingafter)$/;
/** These also name ordinary data, as in `{ before, after }`, so only a scalar counts. */
const SCALAR_CONTINUATION_NAME =
  /^(?:after|marker|bookmark|lastid|more|has(?:more|next)(?:pages?)?)$/;

/** One spelling for a member name in any letter case, with any separators. */
export function normalizeName(name: string): string {
  return name.toLowerCase().replace(SEPARATORS, '');
}

/** Whether a member of this name holds the position of the next page, such as `nextPageToken`. */
export function isCursorName(name: string): boolean {
  return CURSOR_NAME.test(normalizeName(name));
}

/** Whether a member leads to the next page, or says whether there is one. */
export function isContinuationMember(name: string, isScalar: boolean): boolean {
  return isCursorName(name) || (isScalar && SCALAR_CONTINUATION_NAME.test(normalizeName(name)));
}
