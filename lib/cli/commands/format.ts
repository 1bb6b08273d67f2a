import type { Operation } from '../../catalog';

/** Aligns `rows` in columns. The first row is the heading. */
export function formatTable(rows: readonly (readonly string[])[]): string {
  const columnWidths = rows[0]!.map((_, columnIndex) =>
    rows.reduce((width, row) => Math.max(width, row[columnIndex]!.length), 0),
  );
  const formatRow = (row: readonly string[]): string =>
    row.map((cell, columnIndex) => cell.padEnd(columnWidths[columnIndex]!)).join('  ');
  return rows.map((row) => formatRow(row).trimEnd()).join('\n');
}

/** `1 tool`, `2 tools`. */
export function formatCount(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** The output format of `--json`. */
export function formatJson(value: unknown): string {
  return JSON.stringify(value, null, 2);
}

/** The access rules of an operation and of its provider, such as `scope a + b, role x or y`. */
export function formatAccessRules({ options, provider = {} }: Operation): string {
  const rules = [provider, options];
  const scopes = rules.flatMap((rule) => rule.scopes ?? []);
  const conditions = [
    ...(scopes.length > 0 ? [`scope ${scopes.join(' + ')}`] : []),
    ...rules.flatMap(({ roles }) => (roles ? [`role ${roles.join(' or ') || '(none)'}`] : [])),
    ...(rules.some(({ allow }) => allow) ? ['allow()'] : []),
  ];
  return conditions.join(', ') || 'any caller';
}
